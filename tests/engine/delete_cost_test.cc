// Deletes by the thousand must not make each read, or each rewrite, dearer than the one before.
#include <gtest/gtest.h>

#include <functional>

#include "engine/rig.h"
#include "support/assertions.h"

namespace stele::test {
namespace {

constexpr WriteOptions kAsync{Durability::kAsync};

TabletInfo OnlyTablet(const Rig& rig) { return rig.table().Tablets().value().at(0); }

// Each step adds an item, reads the queue's head and deletes it.
void ExpectAQueueStaysShort(const std::function<void(const Table&, int)>& step) {
  for (const bool has_files : {false, true}) {
    Rig rig;
    if (has_files) rig.Fill(100'000, 105'000, 1, Durability::kAsync);
    ASSERT_OK(rig.table().Flush());
    const uint64_t before = OnlyTablet(rig).bytes;
    const Table table = rig.table();
    for (int number = 0; number < 3000; ++number) {
      step(table, number);
      rig.machine.Pass();
      ASSERT_LT(OnlyTablet(rig).bytes, before + 300'000) << number;
    }
    EXPECT_EQ(table.Count()->rows, has_files ? 5000U : 0U);
  }
}

TEST(DeleteCost, AQueueOfRowsIsSwept) {
  ExpectAQueueStaysShort([](const Table& table, int number) {
    table.Put(Key(number), "f", "", "v", kAsync).OrThrow();
    EXPECT_EQ(table.Scan({.row_limit = 1}).Next()->value().key(), Key(number));
    table.Delete(Key(number), kAsync).OrThrow();
  });
}

TEST(DeleteCost, AQueueOfColumnsIsSwept) {
  ExpectAQueueStaysShort([](const Table& table, int number) {
    table.Put("queue", "f", Key(number), "v", kAsync).OrThrow();
    EXPECT_TRUE(table.Get("queue", {.cell_limit = 1})->Find("f", Key(number)));
    table.Apply(Mutation("queue").DeleteColumn("f", Key(number)), kAsync).status().OrThrow();
  });
}

TEST(DeleteCost, DeletesThatReadsSeldomMeetAreLeft) {
  Rig rig;
  for (int number = 0; number < 1000; ++number) ASSERT_OK(rig.table().Delete(Key(number), kAsync));
  for (int scan = 0; scan < 10; ++scan) EXPECT_EQ(rig.table().Count()->rows, 0U);
  rig.machine.Pass();
  EXPECT_GT(OnlyTablet(rig).bytes, 0U);
}

TEST(DeleteCost, WideRowsAreRewrittenOnlyWhenMuchOfThemIsDeleted) {
  Rig rig;
  const Table table = rig.table();
  const auto delete_columns = [&](int first, int end) {
    Mutation mutation("wide");
    for (int number = first; number < end; ++number) mutation.DeleteColumn("f", Key(number));
    ASSERT_OK(table.Apply(mutation));
    ASSERT_OK(table.Flush());
    ASSERT_OK(rig.machine.engine().Settle());
  };
  for (int number = 0; number < 1000; ++number) {
    ASSERT_OK(table.Put("wide", "f", Key(number), Noise(number, 500), kAsync));
  }
  ASSERT_OK(table.Flush());
  delete_columns(0, 2);
  EXPECT_EQ(OnlyTablet(rig).files, 2U);
  delete_columns(2, 300);
  EXPECT_EQ(OnlyTablet(rig).files, 1U);
  EXPECT_EQ(table.Count()->cells, 700U);
}

TEST(DeleteCost, RangesThatTouchOrNestForceNoRewrite) {
  for (const bool nested : {false, true}) {
    Rig rig;
    rig.Fill(0, 10'000, 20, Durability::kAsync);
    ASSERT_OK(rig.table().Flush());
    const std::vector<std::string> files = rig.machine.CellFiles();
    for (int number = 0; number < 1500; ++number) {
      ASSERT_OK(rig.table().DeleteRows({nested ? "" : Key(number), Key(number + 1)}, kAsync));
      rig.machine.Pass();
    }
    rig.Reopen();
    EXPECT_EQ(rig.machine.CellFiles(), files);
    EXPECT_EQ(rig.table().Count()->rows, 8500U);
    EXPECT_OK(HoldsRows(rig.machine, 1500, 10'000, 20));
  }
}

// None of these implies another. Comparing each with every version would take many minutes.
TEST(DeleteCost, ManyDeletesOfPartOfTimeInOneRow) {
  constexpr Timestamp kCount = 150'000;
  Rig rig({.engine = {}}, {.families = {{.name = "f"}}, .unit = TimeUnit::kRaw});
  std::vector<Mutation> batch;
  for (Timestamp time = 0; time < kCount; ++time) {
    batch.push_back(Mutation("row").Put("f", "", "v", time));
    batch.push_back(time % 2 == 0 ? Mutation("row").DeleteRow(TimeRange::At(time / 2))
                                  : Mutation("row").DeleteColumn("f", "", TimeRange::From(time)));
  }
  for (const Status& status : rig.table().ApplyBatch(batch)) ASSERT_OK(status);
  EXPECT_EQ(rig.table().Count({.max_versions = kAllVersions})->cells, kCount / 4U);
  ASSERT_OK(rig.table().Flush());
  EXPECT_EQ(rig.table().Count({.max_versions = kAllVersions})->cells, kCount / 4U);
}

}  // namespace
}  // namespace stele::test
