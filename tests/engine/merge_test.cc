// What a merge must carry over from each half, and tables whose tablets are fixed.
#include <gtest/gtest.h>

#include "engine/rig.h"
#include "support/assertions.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;

// Every version, as "row=value".
std::string Contents(const Rig& rig) {
  std::string text;
  Scanner scan = rig.table().Scan({.max_versions = kAllVersions});
  while (const Result<Row>* row = scan.Next()) {
    for (const Cell& cell : row->value()) {
      text += std::string(text.empty() ? "" : " ") + std::string((*row)->key()) + "=" +
              std::string(cell.value);
    }
  }
  return text;
}

void Put(const Rig& rig, const std::string& row, const std::string& value, Timestamp at = 1) {
  rig.table().Apply(Mutation(row).Put("f", "", value, at)).status().OrThrow();
}

void ExpectThroughMergeAndCompaction(Rig& rig, const std::string& contents) {
  ASSERT_EQ(Contents(rig), contents);
  ASSERT_OK(rig.table().Merge("m"));
  ASSERT_EQ(rig.table().Tablets()->size(), 1U);
  EXPECT_EQ(Contents(rig), contents);
  rig.Collect();
  rig.CutPowerAndReopen();
  EXPECT_EQ(Contents(rig), contents);
  EXPECT_OK(rig.machine.Check());
  ASSERT_OK(rig.table().Compact());
  EXPECT_EQ(Contents(rig), contents);
}

TEST(Merge, RevivesNothingThatOneHalfCompactedOutOfASharedFile) {
  for (const std::string gone : {"a", "z"}) {
    Rig rig;
    for (const char* row : {"a", "z"}) Put(rig, row, "old");
    ASSERT_OK(rig.table().Split("m"));
    ASSERT_OK(rig.table().Delete(gone));
    ASSERT_OK(rig.table().Flush());
    rig.machine.Pass();  // Half of that tablet is deletes, so it is compacted.
    ASSERT_EQ(rig.table().Tablets()->at(gone == "a" ? 0 : 1).files, 0U);
    ExpectThroughMergeAndCompaction(rig, gone == "a" ? "z=old" : "a=old");
  }
}

TEST(Merge, KeepsWriteOrderWhenOneHalfHasHadFarMoreWrites) {
  for (const auto& [busy, quiet] : {std::pair("a", "z"), std::pair("z", "a")}) {
    Rig rig({}, {.families = {{.name = "f"}}}, {"m"});
    Put(rig, quiet, "first");
    for (int i = 0; i < 50; ++i) Put(rig, busy, "first");
    ASSERT_OK(rig.table().Flush());
    ASSERT_OK(rig.table().DeleteRows({}));
    Put(rig, quiet, "second");
    ASSERT_OK(rig.table().Merge("m"));
    EXPECT_EQ(Contents(rig), std::string(quiet) + "=second");
    for (const char* row : {"a", "z"}) Put(rig, row, "third");
    ASSERT_OK(rig.table().Split("m"));
    ExpectThroughMergeAndCompaction(rig, "a=third z=third");
  }
}

TEST(Merge, AppliesAPastRuleToJustTheWritesThatCameUnderIt) {
  Rig rig({}, {.families = {{.name = "f", .retention = Retention::MaxVersions(1)}}}, {"m"});
  for (Timestamp at = 1; at <= 2; ++at) {
    for (int i = 0; i < 20; ++i) Put(rig, "a", std::to_string(at), at);
    Put(rig, "z", std::to_string(at), at);
    ASSERT_OK(rig.table().Flush());
  }
  TableSchema schema = rig.table().Schema().value();
  schema.families[0].retention = Retention::MaxVersions(5);
  ASSERT_OK(rig.machine.database().AlterTable("t", schema));
  Put(rig, "z", "3", 3);
  ExpectThroughMergeAndCompaction(rig, "a=2 z=3 z=2");
}

TEST(Merge, KeepsTheLaterOfTheTwoClocks) {
  for (const char* row : {"a", "z"}) {
    Rig rig({}, {.families = {{.name = "f"}}}, {"m"});
    ASSERT_OK(rig.table().Apply(Mutation(row).PutExpiring("f", "", "brief", 1min)));
    ASSERT_OK(rig.table().Flush());
    const int64_t start = rig.machine.clock().WallNanos();
    rig.machine.clock().SetWallNanos(start + Duration(1h).count());
    ASSERT_TRUE(rig.table().Get(row)->empty());
    rig.machine.clock().SetWallNanos(start);
    ExpectThroughMergeAndCompaction(rig, "");
  }
}

TEST(Merge, KeepsBothHalvesReceipts) {
  Rig rig({}, {.families = {{.name = "f"}}}, {"m"});
  const std::vector batch = {Mutation("a").Append("f", "", "x"),
                             Mutation("z").Append("f", "", "y")};
  ASSERT_OK(rig.machine.Send("t", batch, {.token = {7, 1}}));
  ExpectThroughMergeAndCompaction(rig, "a=x z=y");
  EXPECT_EQ(rig.machine.Send("t", batch, {.token = {7, 1}, .is_retry = true})->outcomes.size(), 2U);
  EXPECT_EQ(Contents(rig), "a=x z=y");
}

TEST(Merge, ARetriedRangeDeleteFinishesInJustTheHalfThatItHadNotReached) {
  Rig rig({}, {.families = {{.name = "f"}}}, {"m"});
  for (const char* row : {"a", "z"}) Put(rig, row, "old");
  const KeyRange left{"", "m"};
  const KeyRange all;
  ASSERT_OK(rig.machine.Send("t", {}, {.delete_rows = &left, .token = {7, 1}}));
  Put(rig, "b", "new");
  ExpectThroughMergeAndCompaction(rig, "b=new z=old");
  ASSERT_OK(rig.machine.Send("t", {}, {.delete_rows = &all, .token = {7, 1}, .is_retry = true}));
  EXPECT_EQ(Contents(rig), "b=new");
}

TEST(Merge, ThatFailsLeavesEitherBothHalvesOrTheWholeTakingWrites) {
  for (const auto& [point, tablets] : {std::pair("merge-stopped", 2U), {"merge-committed", 1U}}) {
    Rig rig({}, {.families = {{.name = "f"}}}, {"m"});
    for (const char* row : {"a", "z"}) Put(rig, row, "1");
    ASSERT_OK(rig.machine.failures().Arm(std::string(point) + ":error"));
    EXPECT_ERROR(rig.table().Merge("m"), Code::kIoError, point);
    for (const char* row : {"a", "z"}) Put(rig, row, "2", 2);
    rig.CutPowerAndReopen();
    EXPECT_EQ(rig.table().Tablets()->size(), tablets);
    EXPECT_EQ(Contents(rig), "a=2 a=1 z=2 z=1");
  }
}

TEST(FixedTablets, SplitAndMergeOnlyWhenToldTo) {
  MachineOptions options;
  options.engine.split_bytes = 50'000;
  Rig rig(options, {.families = {{.name = "f"}}, .fixed_tablets = true});
  const auto tablets = [&rig] {
    rig.machine.engine().Settle().OrThrow();
    return rig.table().Tablets()->size();
  };
  rig.Fill(0, 300, 1000);
  ASSERT_OK(rig.table().Flush());
  EXPECT_EQ(tablets(), 1U);
  ASSERT_OK(rig.table().Split(Key(100)));
  rig.Reopen();
  EXPECT_EQ(tablets(), 2U);
  ASSERT_OK(rig.table().Merge(Key(100)));
  EXPECT_EQ(tablets(), 1U);

  TableSchema schema = rig.table().Schema().value();
  schema.fixed_tablets = false;
  ASSERT_OK(rig.machine.database().AlterTable("t", schema));
  EXPECT_GE(tablets(), 6U);
  EXPECT_OK(HoldsRows(rig.machine, 0, 300, 1000));
}

}  // namespace
}  // namespace stele::test
