// Bounds on the work of reads, counted in reads of the store and their bytes.
#include <gtest/gtest.h>

#include <functional>

#include "engine/rig.h"
#include "support/assertions.h"

namespace stele::test {
namespace {

constexpr int kFiles = 8;
constexpr int kCells = 4000;

TableSchema WithBloom(BloomKind bloom) {
  return {.families = {{.name = "f"}},
          .groups = {{.name = "default", .block_bytes = 1024, .bloom = bloom}},
          .unit = TimeUnit::kRaw};
}

// Deals the numbers below kCells out to kFiles files, which stay apart since no time passes.
void Deal(Rig& rig, const std::function<Mutation(int)>& mutation_of) {
  for (int file = 0; file < kFiles; ++file) {
    std::vector<Mutation> batch;
    for (int number = file; number < kCells; number += kFiles) batch.push_back(mutation_of(number));
    for (const Status& status : rig.table().ApplyBatch(batch)) status.OrThrow();
    rig.table().Flush().OrThrow();
  }
}

Mutation RowAtItsFilesTime(int number) {
  return Mutation(Key(number)).Put("f", "", Noise(number, 100), number % kFiles);
}

struct Cost {
  uint64_t reads = 0;
  uint64_t bytes = 0;
};

Cost CostOf(Rig& rig, const std::function<void(const Table&)>& read) {
  const StoreReads& meter = rig.machine.store_reads();
  const Cost before{meter.count, meter.bytes};
  read(rig.table());
  return {meter.count - before.reads, meter.bytes - before.bytes};
}

// Counts the reads of a second round, when indexes and filters are cached but data blocks are not.
uint64_t DataReadsOf(Rig& rig, const std::function<void(const Table&, ScanSpec)>& read) {
  const auto round = [&read](const Table& table) { read(table, {.fill_cache = false}); };
  round(rig.table());
  return CostOf(rig, round).reads;
}

TEST(ReadCost, ARowFilterSkipsTheFilesThatLackTheRow) {
  const auto get = [](const Table& table, const ScanSpec& spec) {
    for (int number = 0; number < kCells; number += 41) {
      EXPECT_EQ(table.Get(Key(number), spec)->size(), 1U);
      EXPECT_TRUE(table.Get(Key(number) + '!', spec)->empty());
    }
  };
  constexpr uint64_t kFound = kCells / 41 + 1;
  Rig filtered({}, WithBloom(BloomKind::kRow));
  Deal(filtered, RowAtItsFilesTime);
  EXPECT_LE(DataReadsOf(filtered, get), kFound * 3 / 2);
  Rig unfiltered({}, WithBloom(BloomKind::kNone));
  Deal(unfiltered, RowAtItsFilesTime);
  EXPECT_GE(DataReadsOf(unfiltered, get), kFound * kFiles);
}

TEST(ReadCost, AColumnFilterSkipsTheFilesThatLackTheColumn) {
  const auto column_of_row = [](int number) {
    return Mutation(Key(number / kFiles)).Put("f", Key(number % kFiles), Noise(number, 100), 1);
  };
  const auto get = [](const Table& table, ScanSpec spec) {
    spec.columns = {Columns::Only("f", Key(3))};
    for (int row = 0; row < kCells / kFiles; row += 10) {
      EXPECT_EQ(table.Get(Key(row), spec)->size(), 1U);
    }
  };
  constexpr uint64_t kFound = kCells / kFiles / 10;
  Rig by_column({}, WithBloom(BloomKind::kRowColumn));
  Deal(by_column, column_of_row);
  EXPECT_LE(DataReadsOf(by_column, get), kFound * 2);
  Rig by_row({}, WithBloom(BloomKind::kRow));
  Deal(by_row, column_of_row);
  EXPECT_GE(DataReadsOf(by_row, get), kFound * (kFiles - 1));
}

TEST(ReadCost, ATimeRangeSkipsTheFilesOutsideIt) {
  Rig rig({}, WithBloom(BloomKind::kNone));
  Deal(rig, RowAtItsFilesTime);
  const auto bytes_within = [&rig](TimeRange time, uint64_t rows) {
    const auto count = [&](const Table& table) {
      EXPECT_EQ(table.Count({.time = time, .fill_cache = false})->rows, rows);
    };
    return CostOf(rig, count).bytes;
  };
  EXPECT_EQ(bytes_within(TimeRange::From(kFiles), 0), 0U);
  const uint64_t one_file = bytes_within(TimeRange::At(3), kCells / kFiles);
  EXPECT_LE(one_file * (kFiles - 2), bytes_within({}, kCells));
  const auto get = [](const Table& table) {
    EXPECT_EQ(table.Get(Key(803), {.time = TimeRange::At(3)})->size(), 1U);
  };
  EXPECT_LE(CostOf(rig, get).reads, 2U);
}

TEST(ReadCost, AFamilyDoesNotReadOtherAccessGroups) {
  Rig rig({}, {.families = {{.name = "f"}, {.name = "small", .group = "side"}},
               .groups = {{.name = "side"}}});
  rig.Fill(0, 500, 1000);
  ASSERT_OK(rig.table().Put(Key(250), "small", "", "v"));
  rig.Reopen();
  const auto count = [](const Table& table) {
    EXPECT_EQ(table.Count({.columns = {Columns::Of("small")}})->cells, 1U);
  };
  EXPECT_LE(CostOf(rig, count).bytes, 1000U);
}

TEST(ReadCost, ACachedRowAndABlindWriteReadNothing) {
  Rig rig;
  rig.Fill(0, 500, 100);
  rig.Reopen();
  const auto write = [](const Table& table) {
    EXPECT_OK(table.Put(Key(7), "f", "q", "v"));
    EXPECT_OK(table.Delete(Key(8)));
    EXPECT_OK(table.DeleteRows({Key(300), ""}));
  };
  EXPECT_EQ(CostOf(rig, write).reads, 0U);
  const auto get = [](const Table& table) { EXPECT_EQ(table.Get(Key(7))->size(), 2U); };
  EXPECT_EQ(CostOf(rig, get).reads, 2U);
  EXPECT_EQ(CostOf(rig, get).reads, 0U);
}

// Wherever the row is cut into pieces, one of these has two versions on either side of a cut.
TEST(ReadCost, AWideRowThatIsReadWholeGivesOnlyTheVersionsAskedFor) {
  constexpr int kColumns = 60;
  Rig rig({}, WithBloom(BloomKind::kRow));
  for (int row = 0; row <= kColumns; ++row) {
    Mutation wide(Key(row));
    for (int column = 0; column < kColumns; ++column) {
      wide.Put("f", Key(column), Noise(column, 50), 2);
      if (column == row) wide.Put("f", Key(column), Noise(column + 1, 50), 1);
    }
    ASSERT_OK(rig.table().Apply(wide));
  }
  const auto expect_latest = [&](const Row& row) {
    int column = 0;
    for (const Cell& cell : row) {
      EXPECT_EQ(cell.qualifier, Key(column));
      EXPECT_EQ(cell.value, Noise(column++, 50));
    }
    EXPECT_EQ(column, kColumns);
  };
  for (const bool is_flushed : {false, true}) {
    if (is_flushed) rig.table().Flush().OrThrow();
    int rows = 0;
    for (const Result<Row>& row : rig.table().Scan({.max_versions = 1})) {
      expect_latest(*row);
      expect_latest(*rig.table().Get(Key(rows++), {.max_versions = 1}));
    }
    EXPECT_EQ(rows, kColumns + 1);
  }
}

TEST(ReadCost, OneColumnOfAVeryWideRowDoesNotReadTheRow) {
  constexpr int kColumns = 100'000;
  Rig rig({}, {.families = {{.name = "f"}}, .groups = {{.name = "default", .block_bytes = 1024}}});
  Mutation wide("wide");
  for (int number = 0; number < kColumns; ++number) wide.Put("f", Key(number), Noise(number, 8));
  ASSERT_OK(rig.table().Apply(wide));
  ASSERT_OK(rig.table().Put("z", "f", "", "v"));

  const std::string column = Key(kColumns * 3 / 4);
  const ScanSpec one{.columns = {Columns::Only("f", column)}};
  const std::vector<std::function<void(const Table&)>> narrow_reads = {
      [&](const Table& table) { EXPECT_EQ(table.Get("wide", one)->size(), 1U); },
      [&](const Table& table) { EXPECT_EQ(table.Count(one)->cells, 1U); },
      [&](const Table& table) {
        EXPECT_EQ(table.Count({.reversed = true, .columns = one.columns})->cells, 1U);
      },
      [&](const Table& table) { EXPECT_EQ(table.Get("wide", {.cell_limit = 3})->size(), 3U); },
      [&](const Table& table) { EXPECT_EQ(table.Count({.cells_per_family = 1})->cells, 2U); },
      [&](const Table& table) {
        EXPECT_FALSE(table.ClaimUnique("wide", "f", column, "me").value());
      },
      [&](const Table& table) { EXPECT_OK(table.Increment("wide", "f", column, 1)); }};
  for (size_t i = 0; i < narrow_reads.size(); ++i) {
    rig.Reopen();
    const Cost cost = CostOf(rig, narrow_reads[i]);
    EXPECT_LE(cost.reads, 8U) << i;
    EXPECT_LE(cost.bytes, 32'000U) << i;
  }
  const auto whole = [&](const Table& table) { EXPECT_EQ(table.Count()->cells, kColumns + 1U); };
  EXPECT_GE(CostOf(rig, whole).bytes, 1'000'000U);
}

}  // namespace
}  // namespace stele::test
