// Scans and counts.
#include <algorithm>
#include <ranges>

#include "api/api_fixture.h"

namespace stele::test {
namespace {

static_assert(std::ranges::input_range<Scanner> && std::ranges::input_range<Row>);

// Rows "a" to "e" in three tablets, of which some cells are in files. Each row has f:x, f:y and
// e:x, holding its key and 1, 2 and 3.
void WriteGrid(const Table& table) {
  for (const std::string row : {"a", "b", "c", "d", "e"}) {
    table.Apply(Mutation(row).Put("f", "x", row + "1").Put("e", "x", row + "3")).status().OrThrow();
  }
  for (const char* row : {"b", "d"}) table.Split(row).OrThrow();
  table.Flush().OrThrow();
  for (const std::string row : {"a", "b", "c", "d", "e"}) {
    table.Put(row, "f", "y", row + "2").OrThrow();
  }
}

// Expects Key(first), then each `step` further, up to but not including `end`.
void ExpectRun(Scanner& scan, int first, int end, int step = 1) {
  for (int i = first; i != end; i += step) {
    const Result<Row>* row = scan.Next();
    ASSERT_NE(row, nullptr) << i;
    ASSERT_OK(*row);
    ASSERT_EQ((*row)->key(), Key(i));
    ASSERT_EQ((*row)->size(), 1);
    ASSERT_TRUE((*row)->begin()->value.starts_with(Key(i)));
  }
}

TEST_P(Api, AScanTakesTheUnionOfItsRangesInEitherDirection) {
  EXPECT_EQ(Keys(table().Scan()), "");
  WriteGrid(table());
  const std::vector<KeyRange> ranges = {{"e", ""}, {"a", "c"}, KeyRange::Prefix("b"), {"z", "a"}};
  EXPECT_EQ(Keys(table().Scan()), "a b c d e");
  EXPECT_EQ(Keys(table().Scan({.ranges = ranges})), "a b e");
  EXPECT_EQ(Keys(table().Scan({.ranges = ranges, .reversed = true})), "e b a");
  EXPECT_EQ(Keys(table().Scan({.ranges = {{"z", "a"}}})), "");
  EXPECT_EQ(Text(table().Scan(
                {.ranges = {{KeyRange::After("b"), KeyRange::After("d")}}, .reversed = true})),
            "d: f:x=d1 f:y=d2 e:x=d3; c: f:x=c1 f:y=c2 e:x=c3");
}

TEST_P(Api, AScanChoosesCells) {
  WriteGrid(table());
  const auto of_c = [this](ScanSpec spec) {
    const std::string got = Text(table().Get("c", spec));
    spec.ranges = {KeyRange::Only("c")};
    EXPECT_EQ(Text(table().Scan(spec)), got.empty() ? "" : "c: " + got);
    return got;
  };
  EXPECT_EQ(of_c({.columns = {Columns::Of("e"), Columns::Only("f", "y")}}), "f:y=c2 e:x=c3");
  EXPECT_EQ(of_c({.family_order = FamilyOrder::kByName}), "e:x=c3 f:x=c1 f:y=c2");
  EXPECT_EQ(of_c({.cells_per_family = 1, .keys_only = true}), "f:x= e:x=");
  EXPECT_EQ(of_c({.cell_offset = 1, .cell_limit = 1}), "f:y=c2");
  EXPECT_EQ(of_c({.filter = Filter::RowMatches("^d")}), "");
  EXPECT_EQ(of_c({.filter = Filter::QualifierIn({"y", ""})}), "f:y=c2");
  EXPECT_EQ(of_c({.filter = Filter::ValueIn({"c1", "c3"})}), "f:x=c1 f:y=c2");
  EXPECT_EQ(of_c({.filter = Filter::Any({Filter::ValueMatches("3$"), Filter::ValueIs("c1")})}),
            "f:x=c1 e:x=c3");
  EXPECT_EQ(of_c({.filter = Filter::All(
                      {Filter::QualifierMatches("x"), Filter::Not(Filter::FamilyIs("e"))})}),
            "f:x=c1");
  EXPECT_EQ(Text(table().Scan({.filter = Filter::CellsBetween({"a", "e"}, {"b", "f", "y"})})),
            "a: e:x=a3; b: f:x=b1");
  EXPECT_EQ(Text(table().Scan({.row_conditions = {Filter::ValueMatches("[ae]3")},
                               .columns = {Columns::Only("f", "x")}})),
            "a: f:x=a1; e: f:x=e1");
}

TEST_P(Api, OffsetsAndLimitsCarryAcrossTablets) {
  WriteGrid(table());
  EXPECT_EQ(Keys(table().Scan({.row_offset = 1, .row_limit = 3})), "b c d");
  EXPECT_EQ(Keys(table().Scan({.reversed = true, .row_offset = 3})), "b a");
  EXPECT_EQ(Keys(table().Scan({.row_offset = 5})), "");
  const ScanSpec cells{.row_offset = 1, .cell_offset = 5, .cell_limit = 3};
  EXPECT_EQ(Text(table().Scan(cells)), "c: e:x=c3; d: f:x=d1 f:y=d2");
  EXPECT_EQ(table().Count(cells)->rows, 2);
  EXPECT_EQ(table().Count(cells)->cells, 3);
  EXPECT_EQ(table().Count()->cells, 15);
}

TEST_P(Api, ABigScanCrossesTabletsThatSplitByThemselves) {
  constexpr int kRows = 30'000;
  options_ = {.memory_bytes = 16 << 20, .flush_bytes = 1 << 20, .split_bytes = 100'000};
  Reopen();
  Fill(kRows, 300);
  ASSERT_OK(table().Split(Key(kRows / 2)));
  Scanner forward = table().Scan();
  Scanner backward = table().Scan({.reversed = true, .fill_cache = false});
  ExpectRun(forward, 0, kRows);
  ExpectRun(backward, kRows - 1, -1, -1);
  for (Scanner* scan : {&forward, &backward, &forward}) EXPECT_EQ(scan->Next(), nullptr);
  EXPECT_EQ(table().Count()->rows, kRows);
}

TEST_P(Api, AScanSeesItsTabletAtOneInstant) {
  Fill(5000, 1000);
  ASSERT_OK(table().Flush());
  Scanner scan = table().Scan();
  ExpectRun(scan, 0, 10);
  ASSERT_OK(table().DeleteRows({}));
  ASSERT_OK(table().Put("z", "f", "q", "v"));
  ASSERT_OK(table().Split(Key(4000)));
  ASSERT_OK(table().Compact());
  ExpectRun(scan, 10, 5000);
  EXPECT_EQ(scan.Next(), nullptr);
  EXPECT_EQ(Keys(table().Scan()), "z");
}

TEST_P(Api, AbandonedScansHoldNothing) {
  Fill(2000, 200);
  // More than a server lets one client keep open.
  for (int i = 0; i < 600; ++i) {
    Scanner scan = table().Scan({.ranges = {{Key(i), ""}}});
    if (i % 10 != 0) ExpectRun(scan, i, i + 1);
  }
  EXPECT_EQ(table().Count()->rows, 2000);
}

TEST_P(Api, AWideRowComesInPartsOnlyOnRequest) {
  constexpr int kCells = 20'000;
  Mutation wide("m");
  for (int i = 0; i < kCells; ++i) wide.Put("f", Key(i), std::string(100, 'v'));
  ASSERT_OK(table().Apply(wide));
  for (const char* row : {"a", "z"}) ASSERT_OK(table().Put(row, "f", "q", "v"));
  ASSERT_OK(table().Flush());
  EXPECT_EQ(Keys(table().Scan()), "a m z");
  EXPECT_EQ(table().Get("m", {.partial_rows = true})->size(), kCells);
  EXPECT_EQ(table().Count({.partial_rows = true})->rows, 3);

  for (const bool reversed : {false, true}) {
    int cells = 0;
    int parts = 0;
    std::string keys;
    for (const Result<Row>& row :
         table().Scan({.reversed = reversed, .row_limit = 2, .partial_rows = true})) {
      if (!keys.ends_with(row->key())) keys += row->key();
      if (row->key() != "m") continue;
      ++parts;
      for (const Cell& cell : *row) ASSERT_EQ(cell.qualifier, Key(cells++));
      ASSERT_TRUE(row->partial() || cells == kCells);
    }
    EXPECT_EQ(keys, reversed ? "zm" : "am");
    EXPECT_EQ(cells, kCells);
    EXPECT_GT(parts, 1);
  }
}

TEST_P(Api, AScanOfADroppedTableEndsInAnError) {
  Fill(5000, 1000);
  ASSERT_OK(table().Split(Key(4000)));
  Scanner scan = table().Scan();
  ExpectRun(scan, 0, 10);
  ASSERT_OK(db().DropTable("t"));
  ExpectRun(scan, 10, 4000);
  const Result<Row>* last = scan.Next();
  ASSERT_NE(last, nullptr);
  EXPECT_ERROR(*last, Code::kNotFound, "dropped");
  EXPECT_EQ(scan.Next(), nullptr);
}

TEST_P(Connected, AScanGoesOnAfterItsServerRestarts) {
  Fill(6000, 1000);
  Scanner forward = table().Scan({.row_offset = 100, .row_limit = 5000});
  Scanner backward = table().Scan({.reversed = true, .cell_limit = 5000});
  for (int done = 0; done < 5000; done += 1250) {
    ExpectRun(forward, 100 + done, 1350 + done);
    ExpectRun(backward, 5999 - done, 4749 - done, -1);
    RestartServer();
  }
  EXPECT_EQ(forward.Next(), nullptr);
  EXPECT_EQ(backward.Next(), nullptr);
}

}  // namespace
}  // namespace stele::test
