#include "catalog/record_store.h"

#include <array>
#include <set>
#include <thread>

#include "base/proto_fields.h"
#include "catalog/record_codec.h"
#include "catalog/shared_catalog.h"
#include "catalog/table_image.h"
#include "model/schema_codec.h"
#include "support/assertions.h"
#include "support/scripted_catalog.h"

namespace stele {
namespace {

using namespace std::string_literals;

class RecordStoreTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_OK(records_.Initialize()); }

  template <typename... Records>
  Result<Revision> Put(const Records&... records) {
    RecordChange change;
    (change.Put(records), ...);
    return records_.Commit(change);
  }

  void PutRaw(const std::string& key, const std::string& value) {
    ASSERT_OK(catalog_.Commit({.puts = {{key, value}}}));
  }

  test::ScriptedCatalog catalog_;
  RecordStore records_{catalog_};
};

TEST_F(RecordStoreTest, KeepsEveryFieldOfATablet) {
  const TabletRecord tablet{
      .table = 1,
      .id = 2,
      .rows = {"a\0"s, "\xff"},
      .owner = 5,
      .epoch = 3,
      .files = {{"tables/1/x.cell", 8, {"b", "c"}, 4, 5, 6, 7, -8}, {.name = "y"}},
      .range_deletes = {{{"d", ""}, 9}},
      .flushed_sequence = kMaxSequence,
      .log = 10,
      .clock_nanos = -11,
      .schema_version = 12,
      .retention = {{8, Retention::MaxVersions(13)}, {9, {}}},
      .past_retention = {{8, Retention::Union({Retention::MaxVersions(1)}), 14, 15}}};
  const Revision revision = *Put(tablet);

  const TabletRecord read = records_.FindTablet(1, 2)->value_or(TabletRecord());
  const auto fields = [](const TabletRecord& t) {
    return std::tie(t.table, t.id, t.rows, t.owner, t.epoch, t.files, t.range_deletes,
                    t.flushed_sequence, t.log, t.clock_nanos, t.schema_version, t.retention,
                    t.past_retention);
  };
  EXPECT_TRUE(fields(read) == fields(tablet));
  EXPECT_EQ(read.revision, revision);
  EXPECT_FALSE(records_.FindTablet(2, 2)->has_value());
}

TEST_F(RecordStoreTest, ATabletHoldsEachRowBoundOnce) {
  const std::string low(30'000, 'a'), middle(30'000, 'm'), high(30'000, 'z');
  const std::array<KeyRange, 4> ranges = {{{low, high}, {middle, high}, {"", middle}, {low, ""}}};
  TabletRecord tablet{.table = 1, .id = 2, .rows = {"", high}};
  for (size_t i = 0; i < 100; ++i) {
    tablet.files.push_back({.name = std::to_string(i), .rows = ranges.at(i % 4)});
    tablet.range_deletes.push_back({ranges.at(3 - i % 4), i});
  }
  EXPECT_LT(record_codec::Encode(tablet).size(), 93'000);
  ASSERT_OK(Put(tablet));
  const TabletRecord read = records_.FindTablet(1, 2)->value_or(TabletRecord());
  EXPECT_TRUE(read.rows == tablet.rows && read.files == tablet.files &&
              read.range_deletes == tablet.range_deletes);

  PutRaw(record_codec::Key(tablet), "\x1a\x02\x18\x01");  // Its rows start at bound 1.
  EXPECT_ERROR(records_.FindTablet(1, 2), Code::kCorruption, "no row bound number 1");
}

TEST_F(RecordStoreTest, ASnapshotHoldsEveryKindOfRecord) {
  const TableSchema schema{.families = {{.name = "f", .id = 20}}, .version = 3};
  ASSERT_OK(records_.NewIds(9));
  ASSERT_OK(Put(NameRecord{*Path::OfTable("t"), 1}, TableRecord{1, schema, 21, 22},
                TabletRecord{1, 2, {"m", ""}}, TabletRecord{1, 3, {"", "m"}}, LogRecord{4, 500}));

  const CatalogSnapshot snapshot = *records_.Snapshot();
  EXPECT_TRUE(snapshot.initialized);
  EXPECT_EQ(snapshot.next_id, 10);
  EXPECT_EQ(snapshot.names.at(0).table, 1);
  EXPECT_TRUE(snapshot.tables.at(1).schema == schema);
  EXPECT_EQ(snapshot.tables.at(1).next_family_id, 21);
  EXPECT_EQ(snapshot.tables.at(1).next_group_id, 22);
  EXPECT_EQ(snapshot.logs.at(4).floor, 500);
  EXPECT_EQ(records_.Logs()->at(0).floor, 500);
  EXPECT_EQ(records_.Tables()->at(0).id, 1);
  for (const auto& tablets : {snapshot.tablets.at(1), *records_.Tablets(1)}) {
    ASSERT_EQ(tablets.size(), 2);
    EXPECT_EQ(tablets[0].id, 3) << "tablets come in the order of their rows";
  }
}

TEST_F(RecordStoreTest, ListsOnlyANamespacesOwnChildren) {
  for (const char* path : {"a", "a/z", "a/b", "a/b/c", "a.", "ab", "ab/x"}) {
    ASSERT_OK(Put(NameRecord{*Path::OfNamespace(path)}));
  }
  const auto children = [&](const char* path) {
    std::string names;
    for (const NameRecord& child : records_.Children(*Path::OfNamespace(path)).value()) {
      names += child.path.text() + " ";
    }
    return names;
  };
  EXPECT_EQ(children("/"), "/a /a. /ab ");
  EXPECT_EQ(children("a"), "/a/b /a/z ");
  EXPECT_EQ(children("a/z"), "");
}

TEST_F(RecordStoreTest, ARecordChangesOnlyFromTheRevisionThatWasRead) {
  const Revision first = *Put(LogRecord{1, 10});
  EXPECT_ERROR(Put(LogRecord{1, 20}), Code::kConflict, "logs/0000000000000001");
  ASSERT_OK(Put(LogRecord{.id = 1, .floor = 30, .revision = first}));
  RecordChange stale;
  stale.Delete(LogRecord{.id = 1, .floor = 10, .revision = first});
  EXPECT_ERROR(records_.Commit(stale), Code::kConflict, "");
  EXPECT_EQ(records_.Logs()->at(0).floor, 30);
}

TEST_F(RecordStoreTest, SettlesAnUnknownOutcomeByReadingBack) {
  catalog_.lost_commits = 1;
  EXPECT_ERROR(Put(LogRecord{1}), Code::kIoError, "the commit was lost");
  EXPECT_TRUE(records_.Logs()->empty());

  catalog_.lost_replies = 2;
  const Revision revision = *Put(LogRecord{1});
  EXPECT_EQ(records_.Logs()->at(0).revision, revision);
  RecordChange removal;
  removal.Delete(LogRecord{.id = 1, .revision = revision});
  EXPECT_OK(records_.Commit(removal));
  EXPECT_TRUE(records_.Logs()->empty());
}

TEST_F(RecordStoreTest, AnOutcomeStaysUnknownIfReadingBackProvesNothing) {
  catalog_.lost_replies = 2;
  catalog_.after_commit = [&] { catalog_.reads_fail = true; };
  EXPECT_ERROR(Put(LogRecord{1}), Code::kOutcomeUnknown, "the reply was lost");

  catalog_.reads_fail = false;
  const LogRecord rival{2, 99};
  catalog_.after_commit = [&] { PutRaw(record_codec::Key(rival), record_codec::Encode(rival)); };
  EXPECT_ERROR(Put(LogRecord{2}), Code::kOutcomeUnknown, "the reply was lost");
}

TEST_F(RecordStoreTest, NeverGivesOutAnIdTwice) {
  EXPECT_EQ(*records_.NewIds(3), 1);
  catalog_.before_commit = [&] { EXPECT_EQ(*records_.NewIds(2), 4); };
  EXPECT_EQ(*records_.NewIds(1), 6);
  catalog_.lost_replies = 1;
  EXPECT_EQ(*records_.NewIds(1), 8) << "7 may have gone to someone else";
  catalog_.lost_commits = 2;
  EXPECT_ERROR(records_.NewIds(1), Code::kIoError, "the commit was lost");
}

TEST(RecordStore, RacingThreadsGetDistinctIds) {
  MemoryCatalog catalog;
  RecordStore records(catalog);
  std::array<std::set<uint64_t>, 4> taken;
  {
    std::vector<std::jthread> threads;
    threads.reserve(taken.size());
    for (auto& ids : taken) {
      threads.emplace_back([&] {
        for (int i = 0; i < 500; ++i) ids.insert(*records.NewIds(1));
      });
    }
  }
  std::set<uint64_t> all;
  for (auto& ids : taken) all.merge(ids);
  EXPECT_EQ(all.size(), 2000);
}

TEST_F(RecordStoreTest, RefusesAFormatThatItDoesNotKnow) {
  EXPECT_OK(records_.Initialize());
  PutRaw(record_codec::kFormatKey, record_codec::Encode(2));
  EXPECT_ERROR(records_.Initialize(), Code::kNewerFormat, "format 2");
  EXPECT_ERROR(records_.Snapshot(), Code::kNewerFormat, "format 2");

  ASSERT_OK(catalog_.Commit({.puts = {{"x", "y"}}, .deletes = {record_codec::kFormatKey}}));
  EXPECT_ERROR(records_.Initialize(), Code::kCorruption, "does not say what format");
}

TEST_F(RecordStoreTest, ADamagedRecordIsCorruption) {
  const std::string key = record_codec::Key(LogRecord{1});
  PutRaw(key, "\xff");
  EXPECT_ERROR(records_.Logs(), Code::kCorruption, key + "' is damaged: it is malformed");
  PutRaw(key, record_codec::Encode(LogRecord{2}));
  EXPECT_ERROR(records_.Snapshot(), Code::kCorruption, "belongs under another key");

  const NameRecord name{*Path::OfNamespace("n")};
  PutRaw(record_codec::Key(name), "");
  EXPECT_ERROR(records_.FindName(name.path), Code::kCorruption, "its path is empty");
  PutRaw(record_codec::kNextIdKey, "");
  EXPECT_ERROR(records_.NewIds(1), Code::kCorruption, "next-id");
}

TEST_F(RecordStoreTest, ASnapshotRefusesAnEntryOfNoKnownKind) {
  PutRaw("backups/1", "");
  EXPECT_ERROR(records_.Snapshot(), Code::kNewerFormat, "no known kind");
}

TEST_F(RecordStoreTest, RefusesARecordThatItCouldNotWriteBackWhole) {
  const std::string unknown = proto::NumberField(999, 1);
  const LogRecord log{1};
  PutRaw(record_codec::Key(log), record_codec::Encode(log) + unknown);
  EXPECT_ERROR(records_.FindLog(1), Code::kNewerFormat,
               "'logs/0000000000000001' has unknown fields, so it was written by a newer Stele");

  const TabletRecord tablet{.table = 1, .id = 2};
  const std::string file = proto::BytesField(1, "name") + proto::BytesField(3, "");
  PutRaw(record_codec::Key(tablet), record_codec::Encode(tablet) + proto::BytesField(6, file));
  EXPECT_OK(records_.FindTablet(1, 2));
  PutRaw(record_codec::Key(tablet),
         record_codec::Encode(tablet) + proto::BytesField(6, file + unknown));
  EXPECT_ERROR(records_.FindTablet(1, 2), Code::kNewerFormat, "unknown fields");

  const TableRecord table{.id = 3};
  PutRaw(record_codec::Key(table),
         proto::NumberField(1, 3) + proto::BytesField(2, EncodeSchema(table.schema) + unknown));
  EXPECT_ERROR(records_.FindTable(3), Code::kNewerFormat, "unknown fields");
}

TEST_F(RecordStoreTest, RefusesAnUnknownMemberOfAnEnumeration) {
  ASSERT_OK(Put(TableRecord{.id = 1, .schema = {.unit = TimeUnit{7}}},
                ImportRecord{.id = 2, .state = ImportState{7}},
                SnapshotRecord{.info = {.id = 3}, .state = SnapshotState{7}}));
  EXPECT_ERROR(records_.FindTable(1), Code::kNewerFormat, "unknown time unit 7");
  EXPECT_ERROR(records_.FindImport(2), Code::kNewerFormat, "unknown state 7");
  EXPECT_ERROR(records_.FindSnapshot(3), Code::kNewerFormat, "unknown state 7");
}

TEST_F(RecordStoreTest, TellsASettingOfALaterVersionFromADamagedOne) {
  PutRaw("settings/k", "\2value");
  EXPECT_ERROR(records_.FindSetting("k"), Code::kNewerFormat, "'settings/k' has format 2");
  for (const std::string& value : {""s, "\0value"s, std::string(kDamagedValue)}) {
    PutRaw("settings/k", value);
    EXPECT_ERROR(records_.FindSetting("k"), Code::kCorruption, "settings/k");
  }
}

TEST(KeptImage, OfANewerSteleIsToldFromADamagedOne) {
  const TableImage image{.table = {.id = 1, .schema = {.unit = TimeUnit{7}}}};
  EXPECT_ERROR(DecodeKeptImage(5, EncodeImage(image)), Code::kNewerFormat, "unknown time unit 7");
  EXPECT_ERROR(DecodeKeptImage(5, "\2"), Code::kNewerFormat, "snapshot 5: the image has format 2");
  EXPECT_ERROR(DecodeKeptImage(5, ""), Code::kCorruption, "snapshot 5 is damaged");
}

}  // namespace
}  // namespace stele
