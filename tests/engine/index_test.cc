// What indexes cost the store, when a tablet uses them, and how they meet damage and power cuts.
#include <gtest/gtest.h>

#include <functional>

#include "base/errors.h"
#include "engine/rig.h"
#include "support/assertions.h"
#include "support/sim_files.h"

namespace stele::test {
namespace {

using Keys = std::vector<std::string>;

constexpr int kSide = 200;
constexpr int kRows = kSide * kSide;

TableSchema Schema(bool indexed = true) {
  return {.families = {{.name = "at", .spatial_index = indexed},
                       {.name = "code", .value_index = indexed}}};
}

// Each row has a place of its own in a square, and neighbours there are far apart in the table.
int PlaceOf(int row) { return static_cast<int>(int64_t{row} * 7919 % kRows); }
std::string CodeOf(int place) { return fmt::format("{:05}", place); }

void Load(const Table& table, int first = 0, int end = kRows) {
  std::vector<Mutation> batch;
  for (int row = first; row < end; ++row) {
    const int place = PlaceOf(row);
    batch.emplace_back(Key(row))
        .Put("at", "", fmt::format("POINT({} {})", place % kSide, place / kSide))
        .Put("code", "", CodeOf(place));
    if (batch.size() < 1000 && row + 1 < end) continue;
    for (const Status& status : table.ApplyBatch(batch)) status.OrThrow();
    batch.clear();
  }
}

Keys KeysWhere(const std::function<bool(int place)>& matches, int rows = kRows) {
  Keys keys;
  for (int row = 0; row < rows; ++row) {
    if (matches(PlaceOf(row))) keys.push_back(Key(row));
  }
  return keys;
}

ScanSpec Where(std::string_view family, Filter test) {
  return {.row_conditions = {Filter::InFamily(family, std::move(test))}};
}
ScanSpec Window(int low, int high) {
  return Where("at", Filter::Intersects(fmt::format("BOX({0} {0}, {1} {1})", low, high)));
}
ScanSpec Codes(int first, int end) {
  return Where("code", Filter::ValueIn({CodeOf(first), CodeOf(end)}));
}

Result<Keys> KeysOf(const Table& table, const ScanSpec& spec) {
  Keys keys;
  for (const Result<Row>& row : table.Scan(spec)) {
    STELE_RETURN_IF_ERROR(row.status());
    keys.emplace_back(row->key());
  }
  return keys;
}

TabletReport ReportOf(const Rig& rig, const ScanSpec& spec) {
  return rig.table().Explain(spec)->tablets.at(0);
}

void SetIndexes(const Rig& rig, bool indexed) {
  TableSchema schema = rig.table().Schema().value();
  schema.families[0].spatial_index = schema.families[1].value_index = indexed;
  rig.machine.database().AlterTable("t", schema).OrThrow();
}

// One file, and nothing of it in the cache.
struct LoadedRig : Rig {
  LoadedRig() : Rig({.engine = {.compaction_bytes_per_second = 0}}, Schema()) {
    Load(table());
    table().Compact().OrThrow();
    Reopen();
  }
};

TEST(IndexCost, APointTakesOneReadOnceTheInnerNodesAreCached) {
  LoadedRig rig;
  EXPECT_EQ(ReportOf(rig, Window(0, 0)).costs.index.reads, 2U);
  EXPECT_EQ(ReportOf(rig, Codes(0, 1)).costs.index.reads, 2U);
  for (int place = 20; place < kSide; place += 20) {
    for (const ScanSpec& spec : {Window(place, place), Codes(place * kSide, place * kSide + 1)}) {
      const ScanCosts cold = ReportOf(rig, spec).costs;
      EXPECT_EQ(cold.rows_examined, 1U);
      EXPECT_EQ(cold.index.reads, 1U);
      EXPECT_LE(cold.data.reads, 2U);  // A partition and a block.
      const ScanCosts warm = ReportOf(rig, spec).costs;
      EXPECT_EQ(warm.index.reads + warm.data.reads, 0U);
    }
  }
}

TEST(IndexCost, AWindowTakesFewReadsWhichTheReportCountsTruly) {
  LoadedRig rig;
  ASSERT_OK(rig.table().Tablets());
  const auto& meter = rig.machine.store_reads();
  const uint64_t reads_before = meter.count;
  const uint64_t bytes_before = meter.bytes;
  const ScanCosts costs = ReportOf(rig, Window(50, 129)).costs;
  EXPECT_EQ(costs.rows_examined, 80U * 80);
  EXPECT_EQ(costs.index.reads + costs.data.reads, meter.count - reads_before);
  EXPECT_EQ(costs.index.bytes + costs.data.bytes, meter.bytes - bytes_before);
  EXPECT_LE(costs.index.reads, 6U);
  EXPECT_LE(costs.index.bytes, 2 * costs.index.used_bytes);
  // Every one of some 300 blocks has a hit.
  EXPECT_LE(costs.data.reads, 25U);
}

TEST(IndexCost, AScanFetchesEachByteAboutOnce) {
  const TableSchema schema{.families = {{.name = "f"}},
                           .groups = {{.name = "default", .block_bytes = 4096}}};
  Rig rig({}, schema);
  rig.Fill(0, 3000, 2000, Durability::kAsync);
  ASSERT_OK(rig.table().Compact());
  rig.Reopen();
  const stele::StoreReads reads = ReportOf(rig, {}).costs.data;
  EXPECT_GT(reads.used_bytes, 6'000'000U);
  EXPECT_LE(reads.bytes, reads.used_bytes * 21 / 20);
}

TEST(IndexCost, OtherFilesAreNotReadForARowThatTheyLack) {
  Rig rig({.engine = {.memory_bytes = uint64_t{256} << 20}}, Schema());
  for (int file = 0; file < 3; ++file) {
    for (int row = file; row < 3000; row += 3) Load(rig.table(), row, row + 1);
    rig.table().Flush().OrThrow();
  }
  ScanSpec spec = Codes(PlaceOf(1500), PlaceOf(1500) + 1);
  spec.fill_cache = false;
  ASSERT_EQ(KeysOf(rig.table(), spec).value(), Keys{Key(1500)});
  const ScanCosts costs = ReportOf(rig, spec).costs;
  EXPECT_EQ(costs.files_searched, 3U);
  EXPECT_EQ(costs.data.reads, 1U);
}

TEST(IndexCost, BigRowsAreNotLoadedAgainAndAgainThroughASmallCache) {
  constexpr int kBigRows = 120;
  constexpr size_t kRowBytes = 100'000;
  Rig rig({.engine = {.memory_bytes = uint64_t{64} << 20, .cache_bytes = uint64_t{8} << 20}},
          {.families = {{.name = "code", .value_index = true}, {.name = "f"}}});
  for (int row = 0; row < kBigRows; ++row) {
    ASSERT_OK(rig.table().Apply(
        Mutation(Key(row)).Put("code", "", CodeOf(row)).Put("f", "", Noise(row, kRowBytes))));
  }
  ASSERT_OK(rig.table().Compact());
  for (const bool reversed : {false, true}) {
    rig.Reopen();
    ScanSpec spec = Codes(0, kBigRows);
    spec.reversed = reversed;
    const ScanCosts all = ReportOf(rig, spec).costs;
    EXPECT_EQ(all.rows_examined, uint64_t{kBigRows});
    EXPECT_LE(all.data.bytes, kBigRows * kRowBytes * 11 / 10);
    rig.Reopen();
    spec.row_limit = 1;
    EXPECT_LE(ReportOf(rig, spec).costs.data.bytes, 10 * kRowBytes);
  }
}

TEST(IndexChoice, ALongListOfValuesIsSearchedFor) {
  const LoadedRig rig;
  Filter listed = Filter::Any({});
  for (int place = 0; place < kRows; place += 100) {
    listed.children.push_back(Filter::ValueIs(CodeOf(place)));
  }
  const TabletReport report = ReportOf(rig, Where("code", listed));
  EXPECT_EQ(report.plan, "search the value index of 'code'");
  EXPECT_EQ(report.costs.rows_examined, uint64_t{kRows / 100});
}

TEST(IndexChoice, AWalkForTheNearestRowsGivesWayToAScanThatIsQuicker) {
  const LoadedRig rig;
  // No index serves this. It passes a place in the first rows that are walked, and two far ones.
  ScanSpec rare = Where("code", Filter::ValueMatches("00001|39000|39999"));
  rare.nearest = Nearest{{"at"}, "POINT(0 0)", 2};
  EXPECT_EQ(ReportOf(rig, rare).plan,
            "walk the spatial index of 'at' for 6596 rows, then scan; measure each row");
  EXPECT_EQ(KeysOf(rig.table(), rare).value(),
            (Keys{KeysWhere([](int place) { return place == 1; }).at(0),
                  KeysWhere([](int place) { return place == 39000; }).at(0)}));

  const ScanSpec tied{.nearest = Nearest{{"at"}, "BOX(-1 -1, 999 999)", 2}};
  EXPECT_EQ(ReportOf(rig, tied).plan, ReportOf(rig, rare).plan);
  EXPECT_EQ(KeysOf(rig.table(), tied).value(), (Keys{Key(0), Key(1)}));

  const ScanSpec many{.nearest = Nearest{{"at"}, "POINT(0 0)", kRows / 4}};
  EXPECT_EQ(ReportOf(rig, many).plan, "scan; measure each row");
}

TEST(IndexChoice, ATabletScansWhereThatIsQuicker) {
  const LoadedRig rig;
  EXPECT_EQ(ReportOf(rig, Codes(0, kRows / 4)).plan, "search the value index of 'code'");
  EXPECT_EQ(ReportOf(rig, Codes(0, kRows - 9)).plan, "scan, since most rows may match");

  ScanSpec both = Codes(0, kRows / 4);
  both.row_conditions.push_back(Window(3, 5).row_conditions[0]);
  EXPECT_EQ(ReportOf(rig, both).plan, "search the spatial index of 'at'");
  EXPECT_EQ(ReportOf(rig, both).costs.rows_examined, 9U);

  ScanSpec limited = Codes(0, kRows / 4);
  limited.row_limit = 5;
  EXPECT_FALSE(ReportOf(rig, limited).used_index);
  EXPECT_LT(ReportOf(rig, limited).costs.rows_examined, 50U);

  ScanSpec few{.ranges = {{Key(100), Key(105)}}, .nearest = Nearest{{"at"}, "POINT(9 9)", 10}};
  EXPECT_EQ(ReportOf(rig, few).costs.rows_examined, 5U);
  few.ranges = {};
  EXPECT_EQ(ReportOf(rig, few).plan, "walk the spatial index of 'at', nearest first");
  EXPECT_LE(ReportOf(rig, few).costs.rows_examined, 13U);  // With the ties.
}

TEST(IndexChoice, AScanThatTurnsToTheIndexMissesAndRepeatsNoRow) {
  const LoadedRig rig;
  Load(rig.table(), 0, 500);
  Keys expected = KeysWhere([](int place) { return place < kRows / 4; });
  for (const bool reversed : {false, true}) {
    ScanSpec spec = Codes(0, kRows / 4);
    spec.ranges = {{"", Key(300) + '!'}, {Key(301), Key(kRows)}};
    spec.reversed = reversed;
    spec.row_limit = kRows;
    EXPECT_NE(ReportOf(rig, spec).plan.find("rows, then search"), std::string::npos);
    EXPECT_EQ(KeysOf(rig.table(), spec).value(), expected);
    std::ranges::reverse(expected);
  }
}

TEST(IndexUpkeep, AMemtableIsSearchedInFewTreesHoweverOftenItIsQueried) {
  const Rig rig({}, Schema());
  for (int row = 0; row < 1000; ++row) {
    Load(rig.table(), row, row + 1);
    ASSERT_EQ(KeysOf(rig.table(), Codes(PlaceOf(row), PlaceOf(row) + 1)).value(), Keys{Key(row)});
  }
  const ScanCosts costs = ReportOf(rig, Codes(0, 1)).costs;
  EXPECT_EQ(costs.rows_examined, 1U);
  EXPECT_LE(costs.index_nodes, 2U * 10);
}

TEST(IndexUpkeep, EntriesThatDoNotFitInMemoryAreSortedInTheStoreAndLeaveNothingThere) {
  Rig rig({}, Schema(false));
  Load(rig.table());
  ASSERT_OK(rig.table().Compact());
  SetIndexes(rig, true);
  int files_made = 0;
  rig.disk.Observe([&](std::string_view verb, const std::string& path) {
    files_made += verb == "create" && path.ends_with(".cell") ? 1 : 0;
  });
  ASSERT_OK(rig.table().BuildIndexes());
  rig.disk.Observe(nullptr);
  EXPECT_EQ(files_made, 2);
  EXPECT_EQ(rig.machine.CellFiles().size(), 1U);
  EXPECT_OK(rig.machine.Check());
  EXPECT_EQ(KeysOf(rig.table(), Codes(500, 900)).value(),
            KeysWhere([](int place) { return place >= 500 && place < 900; }));
  EXPECT_EQ(ReportOf(rig, Window(10, 19)).costs.rows_examined, 100U);
}

TEST(IndexUpkeep, AnAddedIndexIsBuiltInTheBackgroundThroughAPowerCutAtAnyPoint) {
  const Keys expected = KeysWhere([](int place) { return place < 9000; }, 300);
  for (uint64_t cut = 1;; ++cut) {
    Rig rig({}, Schema(false));
    Load(rig.table(), 0, 300);
    SetIndexes(rig, true);
    ASSERT_EQ(ReportOf(rig, Codes(0, 9000)).plan,
              "scan, since the value index of 'code' is not yet built");
    rig.disk.HaltAt(cut);
    rig.machine.Pass(std::chrono::seconds(2));
    const bool was_cut = rig.disk.halted();
    rig.CutPowerAndReopen();
    EXPECT_EQ(KeysOf(rig.table(), Codes(0, 9000)).value(), expected);
    rig.machine.Pass(std::chrono::seconds(2));
    EXPECT_TRUE(ReportOf(rig, Codes(0, 9000)).used_index);
    EXPECT_EQ(KeysOf(rig.table(), Codes(0, 9000)).value(), expected);
    ASSERT_OK(rig.machine.Check());
    if (was_cut) continue;
    EXPECT_GT(cut, 3U);
    break;
  }
}

TEST(IndexUpkeep, HalvesOfAFileCountTheirSharesOfItsIndexes) {
  const LoadedRig rig;
  const uint64_t whole = rig.table().Tablets()->at(0).bytes;
  ASSERT_OK(rig.table().Split(Key(kRows / 2)));
  for (const auto halves = rig.table().Tablets().value(); const TabletInfo& half : halves) {
    EXPECT_NEAR(static_cast<double>(half.bytes) / static_cast<double>(whole), 0.5, 0.02);
  }
  EXPECT_EQ(KeysOf(rig.table(), Codes(0, 999)).value(),
            KeysWhere([](int place) { return place < 999; }));
}

TEST(IndexDamage, AFileThatCannotBeIndexedKeepsNoOthersFromBeingMerged) {
  Rig rig({}, Schema(false));
  Load(rig.table());
  ASSERT_OK(rig.table().Compact());
  const std::string path = rig.machine.CellFiles().at(0);
  rig.machine.Close();
  std::string damaged = ReadFile(rig.disk, path);
  damaged[100] ^= 4;
  WriteFile(rig.disk, path, damaged);
  ASSERT_OK(rig.machine.Open());
  SetIndexes(rig, true);
  EXPECT_ERROR(rig.table().BuildIndexes(), Code::kCorruption, path.substr(path.rfind('/')));
  for (int row = 0; row < 20; ++row) {
    Load(rig.table(), row, row + 1);
    ASSERT_OK(rig.table().Flush());
    rig.machine.Pass(std::chrono::seconds(1));
  }
  EXPECT_LE(rig.table().Tablets()->at(0).files, 5U);
}

TEST(IndexDamage, IsAnErrorThatNamesTheFileAndACompactionMendsIt) {
  Rig rig({}, Schema());
  Load(rig.table(), 0, 5000);
  ASSERT_OK(rig.table().Compact());
  const std::string path = rig.machine.CellFiles().at(0);
  const std::string sound = ReadFile(rig.disk, path);
  const Keys all = KeysWhere([](int /*place*/) { return true; }, 5000);
  const auto forced = [](ScanSpec spec, IndexUse use) {
    spec.index_use = use;
    return spec;
  };
  size_t failed_searches = 0;
  // The last two fifths of the file are trees.
  for (size_t at = sound.size() * 3 / 5; at < sound.size() - 1000; at += 4001) {
    rig.machine.Close();
    std::string damaged = sound;
    damaged[at] ^= 4;
    WriteFile(rig.disk, path, damaged);
    ASSERT_OK(rig.machine.Open());
    EXPECT_FALSE(rig.machine.Check().ok()) << at;
    for (const ScanSpec& spec : {Codes(0, kRows), Window(0, kSide)}) {
      const Result<Keys> keys = KeysOf(rig.table(), forced(spec, IndexUse::kAlways));
      failed_searches += keys.ok() ? 0 : 1;
      if (keys.ok()) {
        EXPECT_EQ(*keys, all);
      } else {
        EXPECT_ERROR(keys, Code::kCorruption, path.substr(path.rfind('/')));
      }
    }
  }
  EXPECT_GT(failed_searches, 20U);
  EXPECT_EQ(KeysOf(rig.table(), forced(Codes(0, kRows), IndexUse::kNever)).value(), all);
  ASSERT_OK(rig.table().Compact());
  EXPECT_OK(rig.machine.Check());
}

}  // namespace
}  // namespace stele::test
