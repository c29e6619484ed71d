// What the simulation and the tests of real processes leave out: refusals, damage and slow chores.
#include "cluster/member.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "catalog/record_codec.h"
#include "catalog/record_store.h"
#include "cluster/node_record.h"
#include "cluster/progress.h"
#include "member/rig.h"
#include "support/assertions.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;

const TableSchema kSchema{.families = {{.name = "f"}}};

std::string ValueOf(const Table& table, std::string_view row) {
  const Result<Row> found = table.Get(row);
  if (!found.ok()) return found.status().ToString();
  return found->empty() ? "" : std::string(found->begin()->value);
}

class MemberTest : public testing::Test {
 protected:
  NodeInfo Node(const std::string& address, const std::string& through = "a") {
    const Result<ClusterInfo> cluster = rig_.member(through).Describe();
    if (!cluster.ok()) return {};
    const auto node = std::ranges::find(cluster->nodes, address, &NodeInfo::address);
    return node == cluster->nodes.end() ? NodeInfo() : *node;
  }

  CatalogSnapshot Snapshot() {
    MemorySharedCatalog catalog(rig_.catalog);
    return RecordStore(catalog).Snapshot().value();
  }

  Rig rig_;
};

TEST_F(MemberTest, RefusesACatalogOfAnotherFormat) {
  ASSERT_OK(rig_.catalog.Commit({.puts = {{"format", record_codec::Encode(2)}}}));
  EXPECT_ERROR(rig_.Start("a"), Code::kNewerFormat, "has format 2");
  EXPECT_TRUE(rig_.files->List("").empty());
}

TEST_F(MemberTest, DoesNotJoinIfTheFormatRisesMeanwhile) {
  rig_.BeforeCommit([this](const CatalogTransaction& transaction) {
    if (transaction.puts.empty() || !transaction.puts.back().first.starts_with(kFencesPrefix))
      return;
    EXPECT_OK(rig_.catalog.Commit({.puts = {{"format", record_codec::Encode(2)}}}));
  });
  EXPECT_ERROR(rig_.Start("a"), Code::kNewerFormat, "has format 2");
  EXPECT_TRUE(rig_.catalog.List(kNodesPrefix).empty());
}

TEST_F(MemberTest, StaysOutForAsLongAsTheFormatIsRaisedAndLosesNothing) {
  ASSERT_OK(rig_.Start("a"));
  ASSERT_OK(rig_.Through("a").CreateTable("t", kSchema)->Put("row", "f", "", "kept"));
  ASSERT_OK(rig_.catalog.Commit({.puts = {{"format", record_codec::Encode(2)}}}));
  ASSERT_TRUE(Eventually([&] {
    return rig_.member("a").CheckLease().message().starts_with(
        "this node cannot rejoin yet: the catalog has format 2");
  }));
  EXPECT_TRUE(rig_.catalog.List(kNodesPrefix).empty());

  ASSERT_OK(rig_.catalog.Commit({.puts = {{"format", record_codec::Encode(1)}}}));
  ASSERT_TRUE(Eventually([&] { return Node("a").tablets == 1; }));
  EXPECT_EQ(ValueOf(*rig_.Through("a").OpenTable("t"), "row"), "kept");
}

TEST_F(MemberTest, DoesNotRewriteAClusterRecordThatHasUnknownFields) {
  ASSERT_OK(rig_.Start("a"));
  const auto stored = [this] {
    return rig_.catalog.Get(kClusterKey).value_or(CatalogEntry()).value;
  };
  const std::string newer = stored() + "\x78\x01";  // Field 15.
  ASSERT_OK(rig_.catalog.Commit({.puts = {{kClusterKey, newer}}}));
  EXPECT_ERROR(rig_.Start("b"), Code::kNewerFormat, "unknown fields");
  EXPECT_EQ(stored(), newer);
}

TEST_F(MemberTest, RefusesStoresThatTheClusterWasNotFoundedWith) {
  ASSERT_OK(rig_.Start("a"));
  std::swap(rig_.files, rig_.logs);
  EXPECT_ERROR(rig_.Start("swapped"), Code::kFailedPrecondition, "not the --store");
  rig_.files = std::exchange(rig_.logs, std::make_shared<MemoryObjects>());
  EXPECT_ERROR(rig_.Start("fresh"), Code::kFailedPrecondition, "not the --log-store");
  EXPECT_TRUE(rig_.logs->List("").empty());
}

TEST_F(MemberTest, DoesNotFoundAClusterOnAnothersFiles) {
  rig_.files->Replace("tables/3/4-5-1.cell", "cells");
  EXPECT_ERROR(rig_.Start("a"), Code::kFailedPrecondition, "tables/3/4-5-1.cell");
  rig_.files = std::make_shared<MemoryObjects>();
  EXPECT_OK(rig_.Start("b"));
}

TEST_F(MemberTest, RefusesALivePeerThatItCannotUnderstandButNotADeadOne) {
  ASSERT_OK(rig_.Start("a"));
  ASSERT_OK(rig_.member("a").Leave(10s));
  const NodeRecord future{.id = 1000,
                          .address = "future",
                          .version = "9.0",
                          .protocol = kClusterProtocol + 2,
                          .oldest_protocol = kClusterProtocol + 1,
                          .lease = 1s};
  const CatalogTransaction beat{.puts = {{NodeKey(future.id), EncodeNode(future)}}};
  ASSERT_OK(rig_.catalog.Commit(beat));
  std::atomic<bool> dead = false;
  std::thread heart([&] { Eventually([&] { return !rig_.catalog.Commit(beat).ok() || dead; }); });
  EXPECT_ERROR(rig_.Start("b"), Code::kFailedPrecondition, "the node at future runs Stele 9.0");
  dead = true;
  heart.join();
  EXPECT_OK(rig_.Start("c"));
  EXPECT_FALSE(rig_.catalog.Get(NodeKey(future.id)).has_value());
}

TEST_F(MemberTest, ADamagedLogStopsOnlyItsTabletsUntilItIsPutRight) {
  ASSERT_OK(rig_.Start("b"));
  const Table before = rig_.Through("b").CreateTable("t", kSchema).value();
  const Table other = rig_.Through("b").CreateTable("u", kSchema).value();
  ASSERT_OK(before.Put("row", "f", "", "precious"));
  ASSERT_OK(other.Put("row", "f", "", "sound"));
  const std::vector<ObjectInfo> objects = rig_.logs->List("logs/");
  const ObjectInfo object = *std::ranges::find_if(objects, [this](const ObjectInfo& one) {
    return rig_.logs->Find(one.name)->find("precious") != std::string::npos;
  });
  const std::string good = *rig_.logs->Find(object.name);
  std::string bad = good;
  bad.at(bad.find("precious")) ^= 1;
  rig_.logs->Replace(object.name, bad);

  rig_.SetCutOff("b", true);
  ASSERT_OK(rig_.Start("a"));
  ASSERT_TRUE(Eventually([&] { return Node("b").id == 0 && Node("a").tablets == 2; }));
  const Table table = rig_.Through("a").OpenTable("t").value();
  EXPECT_ERROR(table.Get("row"), Code::kCorruption, object.name);
  EXPECT_ERROR(table.Put("row", "f", "", "lost"), Code::kCorruption, object.name);
  ASSERT_OK(rig_.Through("a").OpenTable("u")->Put("next", "f", "", "served"));
  EXPECT_EQ(ValueOf(*rig_.Through("a").OpenTable("u"), "row"), "sound");
  EXPECT_EQ(rig_.member("a").Describe()->unserved_tablets, 1);
  ASSERT_OK(rig_.member("a").CollectGarbage());
  ASSERT_NE(rig_.logs->Find(object.name), nullptr);

  rig_.logs->Replace(object.name, good);
  EXPECT_TRUE(Eventually([&] { return ValueOf(table, "row") == "precious"; }));
}

TEST_F(MemberTest, AFileThatCannotBeOpenedStopsOnlyItsTablet) {
  ASSERT_OK(rig_.Start("b"));
  for (const char* name : {"t", "u"}) {
    const Table table = rig_.Through("b").CreateTable(name, kSchema).value();
    ASSERT_OK(table.Put("flushed", "f", "", "old"));
    ASSERT_OK(table.Flush());
    ASSERT_OK(table.Put("logged", "f", "", "new"));
  }
  rig_.forbidden_table = rig_.member("b").FindTable("t").value();
  rig_.SetCutOff("b", true);
  ASSERT_OK(rig_.Start("a"));
  ASSERT_OK(rig_.Through("a").OpenTable("u")->Put("next", "f", "", "served"));
  const Table hasty = rig_.Through("a", 200ms).OpenTable("t").value();
  EXPECT_TRUE(Eventually(
      [&] { return HasCode(hasty.Get("logged").status(), Code::kUnavailable, "is forbidden"); }));
  rig_.forbidden_table = 0;
  EXPECT_EQ(ValueOf(*rig_.Through("a").OpenTable("t"), "logged"), "new");
}

TEST_F(MemberTest, ALostRecordOfATableOrTabletLosesNoData) {
  for (const char* prefix : {"tables/", "tablets/"}) {
    Rig rig;
    ASSERT_OK(rig.Start("a"));
    const Table table = rig.Through("a").CreateTable("t", kSchema).value();
    ASSERT_OK(table.Put("flushed", "f", "", "old"));
    ASSERT_OK(table.Flush());
    ASSERT_OK(table.Put("logged", "f", "", "new"));
    const CatalogEntry entry = rig.catalog.List(prefix).at(0);
    ASSERT_OK(rig.catalog.Commit({.deletes = {entry.key}}));
    ASSERT_TRUE(Eventually([&] { return rig.HasWarned("the catalog has"); }));
    EXPECT_ERROR(rig.member("a").CollectGarbage(), Code::kCorruption, "table");

    ASSERT_OK(rig.catalog.Commit({.puts = {{entry.key, entry.value}}}));
    rig.SetCutOff("a", true);
    ASSERT_OK(rig.Start("b"));
    const Table after = rig.Through("b").OpenTable("t").value();
    ASSERT_OK(after.Put("next", "f", "", "served"));
    EXPECT_EQ(after.Count()->rows, 3) << prefix;
  }
}

TEST_F(MemberTest, RefusesACatalogThatWasRestoredFromAnOlderBackup) {
  ASSERT_OK(rig_.Start("a"));
  const Table table = rig_.Through("a").CreateTable("t", kSchema).value();
  const std::vector<CatalogEntry> older = rig_.catalog.List("");
  ASSERT_OK(table.Put("row", "f", "", "value"));
  ASSERT_OK(rig_.member("a").Leave(10s));
  // A stray object sorts after every mark, and takes the place of none.
  rig_.logs->Replace("progress/notes.txt", "stray");
  MemorySharedStore logs(rig_.logs);
  ASSERT_OK(CollectProgress(logs));

  const auto start_on = [this](const std::vector<CatalogEntry>& backup) {
    Rig restored;
    restored.files = rig_.files;
    restored.logs = rig_.logs;
    for (const CatalogEntry& entry : backup) {
      STELE_RETURN_IF_ERROR(restored.catalog.Commit({.puts = {{entry.key, entry.value}}}).status());
    }
    return restored.Start("b");
  };
  EXPECT_ERROR(start_on(older), Code::kFailedPrecondition, "restored from a backup");
  EXPECT_OK(start_on(rig_.catalog.List("")));
}

TEST_F(MemberTest, DeletesOfRangesWithLongBoundsFitInTheCatalog) {
  ASSERT_OK(rig_.Start("a"));
  const Table table = rig_.Through("a").CreateTable("t", kSchema).value();
  for (const char* row : {"0", "9"}) ASSERT_OK(table.Put(row, "f", "", "kept"));
  ASSERT_OK(table.Flush());
  for (int i = 100; i < 200; ++i) {
    ASSERT_OK(table.DeleteRows(KeyRange::Only(std::to_string(i) + std::string(32'000, 'x'))));
  }
  EXPECT_OK(table.Flush());
  EXPECT_OK(table.Split("15"));
  EXPECT_EQ(table.Count()->rows, 2);
}

TEST_F(MemberTest, ADrainedNodeStaysSoWhenItRejoins) {
  ASSERT_OK(rig_.Start("a"));
  EXPECT_ERROR(rig_.member("a").Drain("a", true), Code::kFailedPrecondition, "no other node");
  EXPECT_ERROR(rig_.member("a").Drain("z", true), Code::kNotFound, "z");
  ASSERT_OK(rig_.Start("b"));
  const Table table = rig_.Through("a").CreateTable("t", kSchema, {"g", "n", "t"}).value();
  ASSERT_OK(rig_.member("b").Drain("b", true));
  const NodeId first = Node("b").id;

  rig_.SetCutOff("b", true);
  ASSERT_TRUE(Eventually([&] { return Node("b").id == 0; }));
  rig_.SetCutOff("b", false);
  ASSERT_TRUE(Eventually([&] { return Node("b", "b").id > first; }));
  EXPECT_ERROR(table.Move("a", "b"), Code::kFailedPrecondition, "is drained");
  EXPECT_EQ(Node("b").tablets, 0);

  ASSERT_OK(rig_.member("a").Drain("b", false));
  EXPECT_TRUE(Eventually([&] { return Node("b").tablets == 2; }));
}

TEST_F(MemberTest, TheMasterHasEachTabletCompactedWholeOnce) {
  rig_.options.balance.major_period = 1ms;
  rig_.options.balance.settle_time = 1ms;
  ASSERT_OK(rig_.Start("a"));
  ASSERT_OK(rig_.Start("b"));
  const Table table = rig_.Through("a").CreateTable("t", kSchema, {"m"}).value();
  for (const char* column : {"first", "second"}) {
    for (const char* row : {"a", "z"}) ASSERT_OK(table.Put(row, "f", column, "value"));
    ASSERT_OK(table.Flush());
  }
  const auto is_done = [](const TabletRecord& tablet) {
    return std::ranges::count(tablet.files, kFirstUserGroup, &FileRef::group) == 1 &&
           tablet.major_nanos >=
               std::ranges::max(tablet.files, {}, &FileRef::sealed_nanos).sealed_nanos;
  };
  std::vector<TabletRecord> tablets;
  ASSERT_TRUE(Eventually([&] {
    tablets = Snapshot().tablets.begin()->second;
    return std::ranges::all_of(tablets, is_done);
  }));
  EXPECT_EQ(table.Count()->cells, 4);

  // Twenty more commits, nearly all heartbeats, leave the master time for several plans.
  const auto beat = [this] { return rig_.catalog.List(kNodesPrefix).at(0).revision; };
  const Revision until = beat() + 20;
  ASSERT_TRUE(Eventually([&] { return beat() >= until; }));
  for (const CatalogSnapshot now = Snapshot(); const TabletRecord& tablet : tablets) {
    const auto& later = now.tablets.begin()->second;
    EXPECT_EQ(std::ranges::find(later, tablet.id, &TabletRecord::id)->major_nanos,
              tablet.major_nanos);
  }
}

TEST_F(MemberTest, ATableThatItsCreatorLeftHalfMadeIsRemoved) {
  ASSERT_OK(rig_.Start("a"));
  MemorySharedCatalog catalog(rig_.catalog);
  RecordStore records(catalog);
  const uint64_t id = records.NewIds(3).value();
  RecordChange change;
  change.Put(TableRecord{.id = id, .schema = kSchema, .staged_by = id + 2});
  change.Put(TabletRecord{.table = id, .id = id + 1, .rows = {"", "m"}});
  ASSERT_OK(records.Commit(change));
  EXPECT_TRUE(Eventually([&] { return Snapshot().tables.empty(); }));
  EXPECT_TRUE(Snapshot().tablets.empty());
}

TEST_F(MemberTest, LocatesARowAmidItsNeighbours) {
  ASSERT_OK(rig_.Start("a"));
  std::vector<std::string> splits;
  for (int i = 1000; i < 2000; ++i) splits.push_back(std::to_string(i));
  const TableId table = rig_.member("a").CreateTable("t", kSchema, splits).value();

  const std::vector<Location> middle = rig_.member("a").Locate(table, "1500x", 1s).value();
  ASSERT_EQ(middle.size(), 513);
  EXPECT_EQ(middle[256].rows, (KeyRange{"1500", "1501"}));
  EXPECT_EQ(middle[256].address, "a");
  EXPECT_EQ(rig_.member("a").Locate(table, "", 1s)->front().rows, (KeyRange{"", "1000"}));
  EXPECT_EQ(rig_.member("a").Locate(table, std::nullopt, 1s)->back().rows, (KeyRange{"1999", ""}));
  ASSERT_OK(rig_.member("a").DropTable("t"));
  EXPECT_ERROR(rig_.member("a").Locate(table, "1500x", 1s), Code::kNotFound, "does not exist");
}

TEST_F(MemberTest, CountersStayExactWhileTabletsChangeAndANodeFails) {
  for (const char* name : {"a", "b", "c"}) ASSERT_OK(rig_.Start(name));
  const Table table = rig_.Through("a").CreateTable("t", kSchema).value();
  std::atomic<bool> done = false;
  std::vector<std::thread> writers;
  for (const char* row : {"d", "m", "w"}) {
    writers.emplace_back([&table, &done, row] {
      for (int64_t expected = 1; !done; ++expected) {
        const Result<int64_t> count = table.Increment(row, "f", "", 1);
        ASSERT_OK(count);
        ASSERT_EQ(*count, expected);
      }
    });
  }
  for (int round = 0; round < 5; ++round) {
    EXPECT_OK(table.Split("h"));
    EXPECT_OK(table.Split("r"));
    EXPECT_OK(table.Move("m", round % 2 == 0 ? "b" : "c"));
    EXPECT_OK(rig_.member("c").CollectGarbage());
    EXPECT_OK(table.Merge(round % 2 == 0 ? "h" : "r"));
  }
  EXPECT_OK(table.Move("m", "b"));
  rig_.SetCutOff("b", true);
  EXPECT_TRUE(Eventually([&] { return Node("b").id == 0; }));
  EXPECT_OK(table.Flush());
  done = true;
  for (std::thread& writer : writers) writer.join();
  EXPECT_EQ(rig_.member("a").Check()->problems, std::vector<std::string>());
}

}  // namespace
}  // namespace stele::test
