// Spatial joins, with an index and without.
#include "client/join.h"

#include <algorithm>
#include <map>

#include "api/api_fixture.h"

namespace stele::test {
namespace {

struct Shapes {
  std::string row;
  std::vector<std::string> values;
};

// Each row has its shapes in g:0 and so on, and its key in f:name. The index comes after them.
Table MakeTable(const Database& db, std::string_view name, const std::vector<Shapes>& rows) {
  Table table = *db.CreateTable(name, {.families = {{.name = "f"}, {.name = "g"}}},
                                {rows[rows.size() / 2].row});
  BufferedWriter writer = table.NewWriter();
  for (const auto& [key, values] : rows) {
    Mutation row(key);
    row.Put("f", "name", key);
    for (size_t i = 0; i < values.size(); ++i) row.Put("g", std::to_string(i), values[i]);
    writer.Add(row).OrThrow();
  }
  writer.Flush().OrThrow();
  TableSchema schema = *table.Schema();
  schema.families[1].spatial_index = true;
  db.AlterTable(name, schema).OrThrow();
  table.BuildIndexes().OrThrow();
  return table;
}

JoinSide SideOf(const Table& table, ScanSpec read = {}) {
  return {table, Columns::Of("g"), std::move(read)};
}

// "left-right" for each pair. They must be the same with no index, and with little memory.
std::string Pairs(const JoinSide& left, JoinSide right, JoinOn on = JoinOn::kIntersects) {
  std::vector<std::string> answers;
  for (const IndexUse use : {IndexUse::kIfQuicker, IndexUse::kAlways, IndexUse::kNever}) {
    for (const JoinMemory& memory : {JoinMemory(), JoinMemory{5000, 1000}}) {
      right.read.index_use = use;
      std::string& pairs = answers.emplace_back();
      const auto visit = [&pairs](const Row& a, const Row& b) {
        pairs += fmt::format("{}{}-{}", pairs.empty() ? "" : " ", a.key(), b.key());
        return Status();
      };
      EXPECT_OK(Join(left, right, on, visit, memory));
      EXPECT_EQ(pairs, answers.front());
    }
  }
  return answers.front();
}

Table MakePlaces(const Database& db) {
  return MakeTable(db, "places",
                   {{"box", {"BOX(1 1 1)"}},
                    {"edge", {"POINT(0 2)"}},
                    {"empty", {"POINT EMPTY"}},
                    {"far", {"POINT(50 50)"}},
                    {"none", {}},
                    {"road", {"LINESTRING(1 1, 9 1)"}},
                    {"text", {"BOX(-inf -inf, inf inf)"}},
                    {"twice", {"POINT(1 1)", "POINT(2 1)", "POINT(9 3)"}}});
}

Table MakeAreas(const Database& db) {
  return MakeTable(db, "areas",
                   {{"cube", {"BOX(0 0 0, 2 2 2)"}},
                    {"east", {"BOX(20 20, 30 30)", "BOX(8 0, 10 4)"}},
                    {"junk", {"here"}},
                    {"west", {"POLYGON((0 0, 4 0, 0 4, 0 0))"}}});
}

TEST_P(Api, AJoinPairsRowsOnceAndInOrder) {
  const JoinSide places = SideOf(MakePlaces(db()));
  const JoinSide areas = SideOf(MakeAreas(db()));
  EXPECT_EQ(Pairs(places, areas), "box-cube edge-west road-east road-west twice-east twice-west");
  EXPECT_EQ(Pairs(places, areas, JoinOn::kWithin), "box-cube twice-east twice-west");
  EXPECT_EQ(Pairs(areas, places, JoinOn::kWithin), "");
  EXPECT_EQ(Pairs(areas, areas, JoinOn::kWithin), "cube-cube east-east west-west");

  // With no box of 3 dimensions, each left row has a query of its own.
  const JoinSide flat = SideOf(places.table, {.ranges = {{"c", ""}}});
  EXPECT_EQ(Pairs(flat, areas), "edge-west road-east road-west twice-east twice-west");
  EXPECT_EQ(Pairs(flat, areas, JoinOn::kWithin), "twice-east twice-west");
  EXPECT_EQ(Pairs(flat, {areas.table, Columns::Only("g", "0")}), "edge-west road-west twice-west");
  EXPECT_EQ(Pairs({places.table, Columns::Only("g", "2")}, areas), "twice-east");
}

TEST_P(Api, EachSideOfAJoinIsReadAsItsSpecSays) {
  const Table places = MakePlaces(db());
  const Table areas = MakeAreas(db());
  const ScanSpec names{.reversed = true, .columns = {Columns::Of("f")}};
  ScanSpec some = names;
  some.row_limit = 6;
  EXPECT_EQ(Pairs(SideOf(places, some), SideOf(areas, names)),
            "twice-west twice-east road-west road-east");
  EXPECT_EQ(Pairs(SideOf(places, some), SideOf(areas, names), JoinOn::kWithin),
            "twice-west twice-east");
  some.row_offset = 2;
  EXPECT_EQ(
      Pairs(SideOf(places, some), SideOf(areas, {.row_conditions = {Filter::ValueIs("west")}})),
      "road-west edge-west");

  std::string seen;
  const auto stop = [&seen](const Row& left, const Row& right) {
    seen += Text(left) + " " + Text(right);
    return Status(Code::kCancelled, "enough");
  };
  EXPECT_ERROR(Join(SideOf(places, names), SideOf(areas, names), JoinOn::kWithin, stop),
               Code::kCancelled, "enough");
  EXPECT_EQ(seen, "f:name=twice f:name=west");
}

TEST_P(Api, AJoinOfATableWithItselfFindsNeighbours) {
  constexpr int kRows = 60;
  const auto place = [](int row) { return row * 37 % kRows; };
  std::vector<Shapes> rows;
  std::string expected;
  for (int i = 0; i < kRows; ++i) {
    rows.push_back({Key(i), {fmt::format("LINESTRING({} 0, {} 0)", place(i), place(i) + 5)}});
    for (int j = 0; j < kRows; ++j) {
      if (std::abs(place(i) - place(j)) <= 5) expected += fmt::format(" {}-{}", Key(i), Key(j));
    }
  }
  const JoinSide side = SideOf(MakeTable(db(), "lines", rows));
  EXPECT_EQ(" " + Pairs(side, side), expected);
}

TEST_P(Api, AJoinTakesARowWithMoreShapesThanAFilterCouldHold) {
  Shapes many{"many"};
  for (size_t i = 0; i < kMaxFilterNodes; ++i)
    many.values.push_back(fmt::format("POINT({} 25)", i));
  EXPECT_EQ(Pairs(SideOf(MakeTable(db(), "wide", {many})), SideOf(MakeAreas(db()))), "many-east");
}

// Each query would read and parse those shapes anew.
TEST_P(Api, AJoinSweepsAFewLargeShapesOnceQueriesHaveCostAsMuch) {
  std::string border;
  for (int x = 0; x < 200; ++x) border += fmt::format("{} 0, ", x);
  const JoinSide areas =
      SideOf(MakeTable(db(), "areas",
                       {{"crossed", {"POLYGON((" + border + "0 2, 199 2, 0 0))"}},
                        {"wedge", {"POLYGON((" + border + "200 0, 0 2, 0 0))"}}}));
  std::vector<Shapes> rows;
  std::string expected;
  for (int i = 0; i < 40; ++i) {
    rows.push_back({Key(i), {fmt::format("POINT({} 0.5)", 5 * i)}});
    if (5 * i >= 50 && 5 * i < 150) expected += fmt::format(" {}-crossed", Key(i));
    if (5 * i <= 150) expected += fmt::format(" {}-wedge", Key(i));
  }
  const JoinSide points = SideOf(MakeTable(db(), "points", rows));
  EXPECT_EQ(" " + Pairs(points, areas), expected);

  std::map<JoinStep, int> scans;
  EXPECT_OK(Join(
      points, areas, JoinOn::kWithin, [](const Row&, const Row&) { return Status(); }, {},
      [&scans](JoinStep step, const Explanation&) { ++scans[step]; }));
  EXPECT_EQ(scans[JoinStep::kLookUp], 8);
  EXPECT_EQ(scans[JoinStep::kSweep], 1);
}

TEST_P(Api, AJoinRefusesABadSideThoughThereAreNoRows) {
  const JoinSide good{table(), Columns::Of("f")};
  const auto join = [](const JoinSide& left, const JoinSide& right) {
    return Join(left, right, JoinOn::kIntersects, [](const Row&, const Row&) { return Status(); });
  };
  EXPECT_OK(join(good, good));
  const Code unknown = table().Get("a", {.columns = {Columns::Of("g")}}).status().code();
  EXPECT_ERROR(join(SideOf(table()), good), unknown, "'g'");
  EXPECT_ERROR(join(good, SideOf(table())), unknown, "'g'");
  EXPECT_ERROR(join(good, {table(), good.shapes, {.columns = {Columns::Of("g")}}}), unknown, "'g'");
  EXPECT_ERROR(join(good, {table(), good.shapes, {.row_limit = 1}}), Code::kInvalidArgument,
               "right side");
}

}  // namespace
}  // namespace stele::test
