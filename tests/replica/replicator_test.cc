// What reaches a replica, and what stops it.
#include <gmock/gmock.h>

#include "base/errors.h"
#include "catalog/change_history.h"
#include "client/fetch_image.h"
#include "replica/first_copy.h"
#include "replica/sites.h"
#include "service/observatory.h"
#include "service/snapshot_service.h"
#include "stele/controls.h"
#include "stele/snapshots.h"
#include "stele/stele.h"
#include "support/assertions.h"
#include "support/imports.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;

void Put(const Sites& sites, std::string_view row, std::optional<Timestamp> timestamp = {}) {
  sites.table().Apply(Mutation(row).Put("f", "", "v", timestamp)).status().OrThrow();
}

void SetRule(const Sites& sites, const Retention& rule) {
  sites.Alter([&rule](TableSchema& schema) { schema.families[0].retention = rule; });
}

uint64_t CellsOfCopy(Sites& sites) {
  sites.CatchUp().OrThrow();
  EXPECT_EQ(Dump(sites.copy()), Dump(sites.table()));
  return sites.copy().Checksum()->cells;
}

// It leaves the replica as it is, until it is told to copy again.
void ExpectHalt(Sites& sites, std::string_view name) {
  EXPECT_ERROR(sites.CatchUp(), Code::kFailedPrecondition, name);
  const std::string before = Dump(sites.copy());
  EXPECT_ERROR(sites.CatchUp(), Code::kFailedPrecondition, "--recopy");
  EXPECT_EQ(Dump(sites.copy()), before);
  ASSERT_OK(sites.CatchUp(true));
  Put(sites, "later");
  EXPECT_GT(CellsOfCopy(sites), 0U);
}

// Shows the rows from "m" as if their tablet had gone from one schema straight to the next but one.
class SkippingRelay final : public PlainRelay {
 public:
  SkippingRelay(DataService& data, uint64_t skipped) : PlainRelay(data), skipped_(skipped) {}

  Result<ChangeBatch> ReadChanges(const CallContext& context,
                                  const ChangeRequest& request) override {
    STELE_ASSIGN_OR_RETURN(ChangeBatch batch, data().ReadChanges(context, request));
    for (ChangeStretch& stretch : batch.stretches) {
      std::erase_if(stretch.changes, [this](const RawChange& change) {
        return change.kind == ChangeKind::kSchema && change.rows.start == "m" &&
               SchemaStep::Decode(change.data)->version == skipped_;
      });
    }
    return batch;
  }

 private:
  const uint64_t skipped_;
};

Status FollowSkipping(Sites& sites, uint64_t skipped) {
  SkippingRelay source(sites.source.engine().data(), skipped);
  const replica::Link link{
      .source = {source, sites.source.engine(), {}, "/t"},
      .replica = {sites.replica.engine().data(), sites.replica.engine(), {}, "/copy"},
      .width = 1};
  replica::Replicator replicator(link, {}, sites.source.clock());
  for (int steps = 0; steps < 20; ++steps) STELE_RETURN_IF_ERROR(replicator.Step().status());
  return {};
}

TEST(Replicator, ATabletThatSkippedASchemaStopsItOnlyIfItMissedARule) {
  Sites sites({.families = {{.name = "f"}}}, {"m"});
  for (const Timestamp timestamp : {1, 2, 3}) Put(sites, "z", timestamp);
  ASSERT_OK(sites.CatchUp());
  sites.Alter([](TableSchema& schema) { schema.change_retention = 2h; });
  SetRule(sites, Retention::MaxVersions(2));
  ASSERT_OK(FollowSkipping(sites, sites.table().Schema()->version - 1));
  EXPECT_EQ(sites.copy().Checksum()->cells, 2U);

  SetRule(sites, Retention::MaxVersions(1));
  SetRule(sites, Retention::MaxVersions(3));
  EXPECT_ERROR(FollowSkipping(sites, sites.table().Schema()->version - 1),
               Code::kFailedPrecondition, "skipped-schema: ");
  EXPECT_EQ(sites.copy().Checksum()->cells, 2U);
}

TEST(Replicator, ASourceThatWasFirstUsedAfterARestartStillTellsOfItsSchemas) {
  Sites sites;
  sites.source.Close();
  ASSERT_OK(sites.source.Open());
  ASSERT_OK(sites.CatchUp());
  sites.Alter([](TableSchema& schema) { schema.families.push_back({.name = "g"}); });
  ASSERT_OK(sites.table().Put("a", "g", "", "v"));
  EXPECT_EQ(CellsOfCopy(sites), 1U);
}

TEST(Replicator, ASnapshotThatCaughtASchemaOnItsWayIsNotCopied) {
  Sites sites({.families = {{.name = "f"}}}, {"m"});
  SnapshotService& snapshots = *sites.source.engine().snapshots();
  TableImage image = FetchImage(snapshots, snapshots.Lease({"/t"})->front().id).value();
  --image.tablets[1].schema_version;
  EXPECT_ERROR(replica::MakeReplica(image, "/t"), Code::kConflict, "altered");
  ++image.tablets[1].schema_version;
  EXPECT_OK(replica::MakeReplica(image, "/t"));
}

TEST(Replicator, ARuleThatCameAndWentWhileItWasAwayStillCounts) {
  Sites sites({.families = {{.name = "f"}}}, {"m"});
  ASSERT_OK(sites.CatchUp());
  for (const Timestamp timestamp : {1, 2, 3}) Put(sites, "a", timestamp);
  SetRule(sites, Retention::MaxVersions(1));
  for (const Timestamp timestamp : {1, 2}) Put(sites, "z", timestamp);
  SetRule(sites, Retention());
  Put(sites, "z", 3);
  EXPECT_EQ(CellsOfCopy(sites), 3U);
}

TEST(Replicator, ALongerAgeLimitThatComesLateStillSavesItsCells) {
  Sites sites({.families = {{"f", Retention::MaxAge(60s)}}});
  Put(sites, "old");
  sites.Pass(50s);
  Put(sites, "young");
  ASSERT_OK(sites.CatchUp());
  sites.Pass(20s);
  SetRule(sites, Retention::MaxAge(1h));
  sites.Pass(10min);
  ASSERT_OK(sites.copy().Compact());
  EXPECT_EQ(CellsOfCopy(sites), 1U);
}

TEST(Replicator, TheReplicasTimeStandsStillUntilItIsPromoted) {
  Sites sites({.families = {{"f", Retention::MaxAge(60s)}}}, {"m"});
  Put(sites, "a");
  ASSERT_OK(sites.CatchUp());
  const int64_t then = sites.source.clock().WallNanos();
  sites.Pass(10min);
  const int64_t as_of = sites.copy().Replication()->as_of_nanos;
  EXPECT_LE(as_of, then);
  EXPECT_GT(as_of, then - 1000);
  const Vitals vitals = sites.replica.engine().observatory().ReadVitals();
  EXPECT_EQ(vitals.tables.begin()->second.replica_as_of_nanos, as_of);
  EXPECT_EQ(sites.copy().Checksum()->cells, 1U);
  ASSERT_OK(sites.replica.database().Promote("copy"));
  EXPECT_EQ(sites.copy().Checksum()->cells, 0U);
}

TEST(Replicator, AnImportStopsIt) {
  Sites sites({.families = {{.name = "f"}}}, {"m"});
  ASSERT_OK(sites.CatchUp());
  Put(sites, "before");
  ASSERT_OK(ImportRows(sites.source.engine(), "t", {{"i", {.cells = {{"f", "", 1, "v"}}}}}));
  Put(sites, "after");
  EXPECT_ERROR(sites.CatchUp(), Code::kFailedPrecondition, "imported: ");
  EXPECT_FALSE(sites.copy().Get("before")->empty());
  ExpectHalt(sites, "imported: ");
  EXPECT_FALSE(sites.copy().Get("i")->empty());
}

// Its report, for the one file that has the table's cells.
SetAsideReport SetCellsAside(Machine& machine, bool dry_run) {
  const Controls controls(machine.database());
  for (const std::string& file : machine.CellFiles()) {
    const auto report = controls.SetAside(file, {.dry_run = true});
    if (!report.ok() || report->affected.empty() || report->affected[0].families.empty()) continue;
    return controls.SetAside(file, {.dry_run = dry_run, .force = true}).value();
  }
  throw Error(Fail(Code::kNotFound, "no file has cells"));
}

TEST(Replicator, LostRowsStopItAndNoFreshCopyDestroysThem) {
  Sites sites({.families = {{.name = "f"}}}, {"m"});
  Put(sites, "only here");
  ASSERT_OK(sites.CatchUp());
  EXPECT_THAT(SetCellsAside(sites.replica, true).consequences,
              testing::Contains(testing::HasSubstr("will not send them again")));
  SetCellsAside(sites.source, false);
  ASSERT_OK(ImportRows(sites.source.engine(), "t", {{"i", {.cells = {{"f", "", 1, "v"}}}}}));
  for (const bool recopies : {false, true}) {
    EXPECT_ERROR(sites.CatchUp(recopies), Code::kFailedPrecondition, "rows-lost: ");
  }
  ASSERT_OK(sites.replica.database().RenameTable("copy", "saved"));
  EXPECT_EQ(CellsOfCopy(sites), 1U);
  EXPECT_FALSE(sites.replica.database().OpenTable("saved")->Get("only here")->empty());
}

TEST(Replicator, ARestoreStopsIt) {
  Sites sites;
  const Snapshots snapshots(sites.source.database());
  ASSERT_OK(snapshots.Create("s", "t"));
  Put(sites, "undone");
  EXPECT_EQ(CellsOfCopy(sites), 1U);
  ASSERT_OK(snapshots.Restore("s"));
  ExpectHalt(sites, "other-history: ");
}

TEST(Replicator, FallingBehindStopsItThoughMereIdlenessDoesNot) {
  Sites sites;
  Put(sites, "a");
  ASSERT_OK(sites.CatchUp());
  const auto forget = [&sites] {
    ASSERT_OK(sites.table().Flush());
    for (int hours = 0; hours < 3; ++hours) sites.Pass(1h);
    ASSERT_OK(sites.table().Compact());
  };
  forget();
  ASSERT_OK(sites.CatchUp());
  Put(sites, "missed");
  forget();
  ExpectHalt(sites, "fell-behind: ");
}

TEST(Replicator, AStreamThatIsOrWasOffStopsIt) {
  Sites sites;
  ASSERT_OK(sites.CatchUp());
  sites.Alter([](TableSchema& schema) { schema.change_retention = 0s; });
  Put(sites, "missed");
  EXPECT_ERROR(sites.CatchUp(true), Code::kFailedPrecondition, "stream-off: ");
  sites.Alter([](TableSchema& schema) { schema.change_retention = 1h; });
  ExpectHalt(sites, "other-history: ");
}

TEST(Replicator, ADroppedSourceOrAPromotionStopsOneThatIsRunning) {
  for (const bool promotes : {false, true}) {
    Sites sites;
    Put(sites, "kept");
    const Sites::Runner runner = sites.Start({.recopies = true});
    for (int steps = 0; steps < 4; ++steps) ASSERT_OK(runner.replicator->Step());
    Put(sites, "late");
    ASSERT_OK(promotes ? sites.replica.database().Promote("copy")
                       : sites.source.database().DropTable("t"));
    Status status;
    for (int steps = 0; steps < 4 && status.ok(); ++steps)
      status = runner.replicator->Step().status();
    EXPECT_ERROR(status, Code::kFailedPrecondition, promotes ? "not-a-replica: " : "source-gone: ");
    EXPECT_EQ(sites.copy().Checksum()->rows, 1U);
  }
}

TEST(Replicator, ItKeepsNoSnapshotOnEitherSide) {
  Sites sites;
  Put(sites, "a");
  ASSERT_OK(sites.CatchUp());
  for (Machine* machine : {&sites.source, &sites.replica}) {
    EXPECT_TRUE(machine->engine().snapshots()->List("/")->empty());
  }
}

TEST(Replicator, ACloneOfAReplicaIsAnOrdinaryTable) {
  Sites sites;
  Put(sites, "a");
  ASSERT_OK(sites.CatchUp());
  const Snapshots snapshots(sites.replica.database());
  ASSERT_OK(snapshots.Create("s", "copy"));
  EXPECT_ERROR(snapshots.Restore("s"), Code::kFailedPrecondition, "replica");
  const Table clone = snapshots.Clone("s", "clone").value();
  EXPECT_TRUE(clone.Checksum().value() == sites.table().Checksum().value());
  EXPECT_OK(clone.Put("a", "f", "", "w"));
  EXPECT_FALSE(clone.Checksum().value() == sites.table().Checksum().value());
}

}  // namespace
}  // namespace stele::test
