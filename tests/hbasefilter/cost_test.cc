// That filters read little, hold no row without need, and take what is big within their limits.
#include <gtest/gtest.h>

#include "hbasefilter/dialect.h"
#include "hbasefilter/filters.h"
#include "hbasefilter/rig.h"
#include "support/assertions.h"

namespace stele::hbasefilter {
namespace {

std::string Key(int number) { return fmt::format("{:05}", number); }

// The letters of the traits: judges, revises, vetoes, slow.
std::string TraitsOf(const std::string& filter) {
  const Sieve::Traits traits =
      NewSieve(SpecOf({.filter = filter}).sieve.bytes, false).value()->traits();
  return std::string(traits.judges_cells, 'j') + std::string(traits.revises_rows, 'r') +
         std::string(traits.vetoes_rows, 'v') + std::string(traits.is_slow, 's');
}

TEST(Cost, TraitsAreTight) {
  EXPECT_EQ(TraitsOf(And({Text("PageFilter(9)")})), "");
  EXPECT_EQ(TraitsOf(Text("WHILE RowFilter(<, 'binary:a') OR PrefixFilter('b')")), "");
  EXPECT_EQ(TraitsOf(And({Fuzzy({"a?"}), RowRanges(Range("a", true, "", false))})), "");
  EXPECT_EQ(TraitsOf(Text("PageFilter(9) AND WHILE ValueFilter(=, 'binary:a')")), "j");
  EXPECT_EQ(TraitsOf(Text("SingleColumnValueFilter('f', 'q', =, 'binary:a')")), "jv");
  EXPECT_EQ(TraitsOf(Text("DependentColumnFilter('f', 'q')")), "jr");
  EXPECT_EQ(TraitsOf(Text("RowFilter(=, 'regexstring:a')")), "s");
}

TEST(Cost, PlainQueriesTakeNoSieve) {
  EXPECT_FALSE(SpecOf({}).sieve);
  EXPECT_FALSE(SpecOf({.store_limit = 3}).sieve);
  EXPECT_FALSE(SpecOf({.columns = {Columns::Of("f")}, .family_times = {{"f", {1, 2}}}}).sieve);
  EXPECT_EQ(SpecOf({.filter = Text("PageFilter(1)")}).max_versions, 1);
}

TEST(Cost, BatchIsRefusedAsHBaseRefusesIt) {
  EXPECT_FALSE(hbase::CheckBatch(Text("KeyOnlyFilter() OR PageFilter(1)")).ok());
  EXPECT_TRUE(hbase::CheckBatch(Text("PrefixFilter('a') AND FirstKeyOnlyFilter()")).ok());
  EXPECT_TRUE(hbase::CheckBatch("").ok());
}

// The engine must agree, with its cells in a file.
void ExpectSeeks(const Cells& cells, const std::vector<std::pair<std::string, size_t>>& cases) {
  Rig rig;
  const Table table = rig.NewTable();
  Write(table, cells);
  ASSERT_OK(table.Flush());
  for (const auto& [filter, found] : cases) {
    for (const bool reversed : {false, true}) {
      SCOPED_TRACE(Quoted(filter.substr(kJavaPackage.size())));
      const ScanSpec spec = SpecOf({.filter = filter, .reversed = reversed});
      const Sifted sifted = Sift(cells, spec);
      EXPECT_EQ(sifted.cells.size(), found);
      EXPECT_LE(std::max(sifted.rows_shown, sifted.cells_shown), 3 * found + 5);
      EXPECT_EQ(Print(ScanAll(table, spec)), Print(sifted.cells));
    }
  }
}

TEST(Cost, SeeksInAWideRow) {
  Cells cells;
  for (int i = 0; i < 20'000; ++i) cells.push_back({"r", "f", Key(i), 1, "v"});
  ExpectSeeks(cells, {{Text("ColumnRangeFilter('15000', true, '15005', false)"), 5},
                      {Text("MultipleColumnPrefixFilter('0500', '1999')"), 20},
                      {Text("ColumnPrefixFilter('0001') OR ColumnPrefixFilter('1800')"), 20},
                      {Text("ValueFilter(!=, 'binary:') AND ColumnPrefixFilter('1800')"), 10},
                      {Text("ColumnValueFilter('f', '12345', =, 'binary:v')"), 1},
                      {Text("FirstKeyOnlyFilter()"), 1}});
  const std::string page = Named("ColumnPaginationFilter", NumberField(1, 3) + BytesField(3, "17"));
  const Sifted sifted = Sift(cells, SpecOf({.filter = page}));
  EXPECT_EQ(Print(sifted.cells), "r f:17000@1=v f:17001@1=v f:17002@1=v");
  EXPECT_EQ(sifted.cells_shown, 5);
}

TEST(Cost, SeeksInATallTable) {
  Cells cells;
  for (int i = 0; i < 20'000; ++i) cells.push_back({Key(i), "f", "", 1, "v"});
  const std::string prefixes = Text("PrefixFilter('0100') OR PrefixFilter('1800')");
  ExpectSeeks(
      cells,
      {{Text("PrefixFilter('1234')"), 10},
       {prefixes, 20},
       {And({Text("ValueFilter(!=, 'binary:')"), prefixes}), 20},
       {And({Text("RowFilter(>, 'binary:1')"), prefixes}), 10},
       {And({Text("SingleColumnValueFilter('f', '', =, 'binary:v')"), prefixes}), 20},
       {Fuzzy({"??777", "1234?"}), 30},
       {RowRanges(Range("19000", false, "19002", true) + Range("00500", true, "00503", false)),
        5}});
}

TEST(Cost, TakesGreatLists) {
  std::vector<std::string> rows;
  std::string ranges;
  for (int i = 0; i < 100'000; ++i) {
    rows.push_back(Named("PrefixFilter", BytesField(1, Key(i) + "x")));
    ranges += Range(Key(i) + "x", true, Key(i) + "y", false);
  }
  const Cells cells = {{"50000", "f", "", 1, "v"}, {"77777x", "f", "", 1, "v"}};
  for (const std::string& filter : {Or(rows), RowRanges(ranges)}) {
    EXPECT_EQ(Print(Sift(cells, SpecOf({.filter = filter})).cells), "77777x f:@1=v");
  }
}

TEST(Cost, RegularExpressionsShareALimit) {
  const std::string one = "RowFilter(=, 'regexstring:(?:ab){5000}')";
  std::string text = one;
  for (int i = 0; i < 1000; ++i) text += " OR " + one;
  EXPECT_ERROR(ParseFilterText(text), Code::kInvalidArgument, "compile to over");
  EXPECT_ERROR(Examine(Or(std::vector(1000, Text(one)))), Code::kInvalidArgument,
               "compile to over");
  EXPECT_OK(
      Examine(Or(std::vector(20'000, Text("RowFilter(=, 'regexstring:^user12.*x$')")))).status());
}

TEST(Cost, WrappersCountAsFiltersInText) {
  std::string chain;
  for (size_t depth = 1; depth < kMaxDepth; ++depth) chain += "SKIP ";
  chain += "KeyOnlyFilter()";
  std::string text = chain;
  for (size_t i = 0; i < kMaxNodes / kMaxDepth; ++i) text += " OR " + chain;
  EXPECT_ERROR(ParseFilterText(text), Code::kInvalidArgument, "over 1000000 filters");
}

TEST(Cost, NestsToALimit) {
  std::string filter = Text("KeyOnlyFilter()");
  for (size_t depth = 1; depth < kMaxDepth; ++depth)
    filter = ListOf(1 + (depth % 2 == 0), {filter});
  EXPECT_EQ(Print(Sift({{"r", "f", "", 1, "v"}}, SpecOf({.filter = filter})).cells), "r f:@1=");
  EXPECT_ERROR(Examine(And({filter})), Code::kInvalidArgument, "nested over the limit");
  EXPECT_ERROR(ParseFilterText(std::string(1'000'000, '(')), Code::kInvalidArgument, "nested");
}

}  // namespace
}  // namespace stele::hbasefilter
