// Seeded random filters over the same cells, stored in several ways.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <random>

#include "hbasefilter/dialect.h"
#include "hbasefilter/filters.h"
#include "hbasefilter/rig.h"
#include "support/assertions.h"

namespace stele::hbasefilter {
namespace {

using Predicate = std::function<bool(const StoredCell&)>;

int Rounds(int usual) { return std::getenv("STELE_TEST_FULL") != nullptr ? 20 * usual : usual; }

struct Sample {
  std::string filter;
  Predicate keeps;  // Only for a filter with no memory.
};

class Dice {
 public:
  explicit Dice(int seed) : random_(seed) {}

  int Below(size_t end) { return static_cast<int>(random_() % end); }
  bool Flip() { return Below(2) == 0; }
  std::string Word(int size, std::string_view letters = std::string_view("\0ab\xff", 4)) {
    std::string word;
    while (size-- > 0) word += letters[Below(letters.size())];
    return word;
  }

  // In order. Rows have 3 bytes, since HBase's FuzzyRowFilter may or may not find shorter ones.
  Cells Table() {
    Cells cells;
    for (int i = 0; i < 500; ++i) {
      cells.push_back({Word(3), Word(1, "fgn"), Word(Below(3)), Below(4), Word(1, "xyz")});
    }
    for (int i = 0; i < 150; ++i) cells.push_back({"aba", "f", Word(4), Below(4), Word(1, "xyz")});
    const auto key = [](const StoredCell& cell) {
      return std::tuple(cell.row, cell.family, cell.qualifier, -cell.timestamp);
    };
    std::ranges::stable_sort(cells, {}, key);
    cells.erase(std::ranges::unique(cells, {}, key).begin(), cells.end());
    return cells;
  }

  Sample Tree(bool remembers, int depth = 3) {
    if (depth == 0 || Below(3) == 0) {
      return remembers && Flip() ? Sample{WithMemory()} : Flip() ? OnRows() : OnCells();
    }
    if (remembers && Below(5) == 0) {
      const std::string inner = Flip() ? OnCells().filter : WithMemory();
      return {Around(Flip() ? "SkipFilter" : "WhileMatchFilter", inner)};
    }
    std::vector<std::string> filters;
    std::vector<Predicate> parts;
    for (int count = 1 + Below(3); count > 0; --count) {
      Sample part = Tree(remembers, depth - 1);
      filters.push_back(std::move(part.filter));
      parts.push_back(std::move(part.keeps));
    }
    const bool all = Flip();
    return {all ? And(filters) : Or(filters), [all, parts](const StoredCell& cell) {
              const auto keeps = [&](const Predicate& part) { return part(cell); };
              return all ? std::ranges::all_of(parts, keeps) : std::ranges::any_of(parts, keeps);
            }};
  }

 private:
  Sample OnRows() {
    const std::string a = Word(1 + Below(3));
    const std::string b = Word(1 + Below(3));
    switch (Below(4)) {
      case 0:
        return {Text("PrefixFilter('" + a + "')"), [a](auto& c) { return c.row.starts_with(a); }};
      case 1:
        return {Text("RowFilter(>, 'binary:" + a + "')"), [a](auto& c) { return c.row > a; }};
      case 2: {
        const std::string low = std::min(a, b);
        const std::string high = std::max(a, b) + "a";
        const std::string only = Word(3);
        const bool closed = Flip();
        return {RowRanges(Range(only, true, only, true) + Range(low, closed, high, closed)),
                [=](auto& c) {
                  return c.row == only || (low < c.row && c.row < high) ||
                         (closed && (c.row == low || c.row == high));
                }};
      }
      default: {
        const std::string_view letters("\0ab\xff???", 7);
        const std::vector<std::string> patterns = {Word(3, letters), Word(2, letters)};
        const int form = Below(3);
        return {Fuzzy(patterns, form == 1 ? '\0' : '\xff', static_cast<char>(form)),
                [patterns](auto& c) {
                  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
                    return std::equal(pattern.begin(), pattern.end(), c.row.begin(),
                                      [](char p, char r) { return p == '?' || p == r; });
                  });
                }};
      }
    }
  }

  Sample OnCells() {
    const std::string a = Word(1 + Below(2));
    const std::string b = Word(1 + Below(2));
    const std::string value = Word(1, "xyz");
    const std::string family = Word(1, "fgn");
    switch (Below(7)) {
      case 0:
        return {Text("ColumnPrefixFilter('" + a + "')"),
                [a](auto& c) { return c.qualifier.starts_with(a); }};
      case 1:
        return {Text("ColumnRangeFilter('" + a + "', false, '" + b + "', true)"),
                [a, b](auto& c) { return a < c.qualifier && c.qualifier <= b; }};
      case 2:
        return {Text("QualifierFilter(<, 'binary:" + a + "')"),
                [a](auto& c) { return c.qualifier < a; }};
      case 3:
        return {Text("FamilyFilter(!=, 'binary:" + family + "')"),
                [family](auto& c) { return c.family != family; }};
      case 4:
        return {Text("ValueFilter(!=, 'binary:" + value + "')"),
                [value](auto& c) { return c.value != value; }};
      case 5:
        return {Text("ColumnValueFilter('f', '" + a + "', >=, 'binary:" + value + "')"),
                [=](auto& c) { return c.family == "f" && c.qualifier == a && c.value >= value; }};
      default: {
        const int x = Below(4);
        const int y = Below(4);
        return {Named("TimestampsFilter",
                      NumberField(1, x) + NumberField(1, y) + NumberField(2, Flip())),
                [x, y](auto& c) { return c.timestamp == x || c.timestamp == y; }};
      }
    }
  }

  std::string WithMemory() {
    const std::string column = fmt::format("'{}', '{}'", Word(1, "fgn"), Word(Below(2)));
    const std::string test = fmt::format(", <, 'binary:z', {}, {})", Flip(), Flip());
    const std::string choices[] = {
        fmt::format("PageFilter({})", Below(30)),
        fmt::format("InclusiveStopFilter('{}')", Word(2)),
        fmt::format("ColumnPaginationFilter({}, {})", Below(4), Below(4)),
        fmt::format("ColumnCountGetFilter({})", Below(12)),
        fmt::format("KeyOnlyFilter({})", Flip()),
        fmt::format("DependentColumnFilter({}, {})", column, Flip()),
        "FirstKeyOnlyFilter()",
        "SingleColumnValueFilter(" + column + test,
        "SingleColumnValueExcludeFilter(" + column + test};
    return Text(choices[Below(std::size(choices))]);
  }

  std::mt19937 random_;
};

// In a memtable, in one file, and in files of tiny blocks under a memtable.
std::vector<Table> StoreEachWay(Rig& rig, const Cells& cells) {
  TableSchema scattered = TestSchema();
  scattered.groups = {{.name = "default", .block_bytes = 64}, {.name = "other"}};
  scattered.families.front().group = "other";
  std::vector<Table> tables = {rig.NewTable(), rig.NewTable(), rig.NewTable(scattered)};
  Write(tables[0], cells);
  Write(tables[1], cells);
  tables[1].Flush().OrThrow();
  for (size_t part = 0; part < 3; ++part) {
    tables[2].Flush().OrThrow();
    Cells some;
    for (size_t i = part; i < cells.size(); i += 3) some.push_back(cells[i]);
    Write(tables[2], some);
  }
  return tables;
}

TEST(Property, HintsLoseNothing) {
  Rig rig;
  const Cells cells = Dice(0).Table();
  std::vector<Table> tables = StoreEachWay(rig, cells);
  Write(tables.emplace_back(rig.NewTable(TestSchema(), {"a", "ab", "b\xff"})), cells);
  for (int seed = 1; seed <= Rounds(600); ++seed) {
    Dice dice(seed);
    const Sample sample = dice.Tree(false);
    const bool reversed = dice.Flip();
    Cells expected;
    std::ranges::copy_if(cells, std::back_inserter(expected), sample.keeps);
    if (reversed) std::ranges::stable_sort(expected, std::greater(), &StoredCell::row);
    ScanSpec spec = SpecOf({.max_versions = 9, .filter = sample.filter, .reversed = reversed});
    spec.partial_rows = dice.Flip();
    for (const Table& table : tables) {
      const Cells found = ScanAll(table, spec);
      ASSERT_TRUE(found == expected) << "seed " << seed << "\n"
                                     << Print(found) << "\nand not\n"
                                     << Print(expected);
    }
  }
}

TEST(Property, TheEngineDoesAsTheSieveSays) {
  Rig rig;
  const Cells cells = Dice(0).Table();
  const std::vector<Table> tables = StoreEachWay(rig, cells);
  for (int seed = 1; seed <= Rounds(1000); ++seed) {
    Dice dice(seed);
    const std::string filter = dice.Tree(true).filter;
    hbase::Query query{.max_versions = static_cast<uint32_t>(1 + dice.Below(3)),
                       .filter = filter,
                       .reversed = dice.Flip()};
    if (dice.Below(4) == 0) query.store_limit = dice.Below(4);
    if (dice.Below(4) == 0) query.store_offset = dice.Below(3);
    if (dice.Below(4) == 0) query.time = {1, 2};
    if (dice.Below(4) == 0) query.family_times = {{"g", {dice.Below(3), 2}}};
    if (dice.Below(4) == 0) query.columns = {Columns::Only("g", "a"), Columns::Of("f")};
    ScanSpec spec = SpecOf(query);
    const Cells expected = Sift(cells, spec).cells;
    const std::string key = dice.Word(3);
    Cells row;
    std::ranges::copy_if(cells, std::back_inserter(row), [&](auto& c) { return c.row == key; });
    for (const Table& table : tables) {
      Cells got;
      AppendRow(table.Get(key, spec).value(), got);
      ASSERT_EQ(Print(got), Print(Sift(row, spec).cells)) << "seed " << seed;
      got = ScanAll(table, spec);
      ASSERT_TRUE(got == expected) << "seed " << seed << "\n"
                                   << Print(got) << "\nand not\n"
                                   << Print(expected);
    }
  }
}

TEST(Property, RowsInPartsAreTheSame) {
  Rig rig;
  Cells cells = Dice(0).Table();
  for (StoredCell& cell : cells) cell.value.append(cell.row == "aba" ? 20'000 : 0, '.');
  const std::vector<Table> tables = StoreEachWay(rig, cells);
  int parts = 0;
  for (int seed = 1; seed <= Rounds(60); ++seed) {
    Dice dice(seed);
    const std::string filter = dice.Tree(true, 1).filter;
    ScanSpec spec = SpecOf({.max_versions = 3, .filter = filter, .reversed = dice.Flip()});
    spec.partial_rows = true;
    Cells got;
    for (const Result<Row>& row : tables[seed % tables.size()].Scan(spec)) {
      parts += row->partial() ? 1 : 0;
      AppendRow(*row, got);
    }
    ASSERT_TRUE(got == Sift(cells, spec).cells) << "seed " << seed;
  }
  EXPECT_GT(parts, 0);
}

void Damage(Dice& dice, std::string& bytes) {
  for (int count = 1 + dice.Below(3); count > 0; --count) {
    bytes.replace(dice.Below(bytes.size()), dice.Below(5) == 0 ? 3 : 1, 1,
                  static_cast<char>(dice.Flip() ? dice.Below(256) : dice.Below(8)));
  }
}

bool IsRefusal(const Status& status) {
  return status.code() == Code::kInvalidArgument || status.code() == Code::kUnimplemented;
}

TEST(Property, DamagedProgramsRunOrAreRefused) {
  Rig rig;
  const Table table = rig.NewTable();
  Write(table, Dice(0).Table());
  int ran = 0;
  for (int seed = 1; seed <= Rounds(10'000); ++seed) {
    Dice dice(seed);
    const std::string filter = dice.Tree(true, 1).filter;
    ScanSpec spec = SpecOf({.filter = filter, .reversed = dice.Flip()});
    Damage(dice, spec.sieve.bytes);
    const Status status = table.Count(spec).status();
    ran += status.ok() ? 1 : 0;
    ASSERT_TRUE(status.ok() || IsRefusal(status)) << "seed " << seed << ": " << status.ToString();
  }
  EXPECT_GT(ran, 100);
}

TEST(Property, DamagedTextCompilesOrIsRefused) {
  int parsed = 0;
  for (int seed = 1; seed <= Rounds(20'000); ++seed) {
    Dice dice(seed);
    std::string text = fmt::format(
        "SKIP (PageFilter(12) OR ValueFilter(=, 'regexstring:{}')) AND KeyOnlyFilter(true)",
        dice.Word(dice.Below(10), R"(ab1\\[[]]()^$&-*+?{},.|:<=ixpQE #)"));
    if (dice.Flip()) Damage(dice, text);
    const Result<std::string> filter = ParseFilterText(text);
    parsed += filter.ok() ? 1 : 0;
    ASSERT_TRUE(filter.ok() ? Examine(*filter).ok() : IsRefusal(filter.status())) << Quoted(text);
  }
  EXPECT_GT(parsed, 100);
}

}  // namespace
}  // namespace stele::hbasefilter
