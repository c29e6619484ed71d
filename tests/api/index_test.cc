// Queries through value, qualifier and spatial indexes.
#include <algorithm>
#include <cmath>
#include <functional>

#include "api/api_fixture.h"

namespace stele::test {
namespace {

constexpr int kRows = 400;

// Row i lies on a grid of 20 by 20.
int X(int i) { return i % 20; }
int Y(int i) { return i / 20; }
std::string LongValue(int i) { return std::string(200, 'x') + std::to_string(i % 4); }

// In four tablets.
Table MakeGrid(const Database& db) {
  const TableSchema schema{.families = {{.name = "v", .value_index = true},
                                        {.name = "w", .qualifier_index = true},
                                        {.name = "g", .spatial_index = true},
                                        {.name = "b", .spatial_index = true, .dimensions = 3}}};
  Table table = *db.CreateTable("grid", schema, {Key(90), Key(210), Key(211)});
  BufferedWriter writer = table.NewWriter();
  for (int i = 0; i < kRows; ++i) {
    Mutation row(Key(i));
    row.Put("v", "n", fmt::format("{:02}", i % 50)).Put("v", "long", LongValue(i));
    row.Put("w", fmt::format("word{}", i % 30), "");
    row.Put("g", "", fmt::format("POINT({} {})", X(i), Y(i)));
    row.Put("b", "", fmt::format("BOX({} {} 0, {} {} {})", X(i), Y(i), X(i), Y(i), i % 7));
    writer.Add(row).OrThrow();
  }
  writer.Flush().OrThrow();
  return table;
}

// Runs `check` with the rows in memtables, and then in files.
void BeforeAndAfterFlush(const Table& table, const std::function<void()>& check) {
  for (const char* place : {"in memtables", "in files"}) {
    SCOPED_TRACE(place);
    check();
    table.Flush().OrThrow();
  }
}

std::string Listed(const std::vector<int>& rows) {
  std::string keys;
  for (const int row : rows) keys += (keys.empty() ? "" : " ") + Key(row);
  return keys;
}

// The rows, and their count, must be the same however indexes are used.
void ExpectRows(const Table& table, ScanSpec spec, const std::vector<int>& rows) {
  spec.index_use = IndexUse::kNever;
  const std::string cells = Text(table.Scan(spec));
  uint64_t cell_count = 0;
  for (const Result<Row>& row : table.Scan(spec)) cell_count += row->size();
  EXPECT_EQ(Keys(table.Scan(spec)), Listed(rows));
  for (const IndexUse use : {IndexUse::kNever, IndexUse::kIfQuicker, IndexUse::kAlways}) {
    spec.index_use = use;
    EXPECT_EQ(Text(table.Scan(spec)), cells);
    const Table::Counts counts = *table.Count(spec);
    EXPECT_EQ(std::pair(counts.rows, counts.cells), std::pair(rows.size(), cell_count));
    const Explanation plan = *table.Explain(spec);
    EXPECT_EQ(std::pair(plan.rows, plan.cells), std::pair(rows.size(), cell_count));
    for (const TabletReport& tablet : plan.tablets) {
      if (use == IndexUse::kIfQuicker) continue;
      EXPECT_EQ(tablet.used_index, use == IndexUse::kAlways) << tablet.plan;
    }
  }
}

// The same with ranges, columns, offsets and limits, in both directions.
void ExpectQuery(const Table& table, const Filter& condition,
                 const std::function<bool(int)>& holds) {
  std::vector<int> rows;
  for (int i = 0; i < kRows; ++i) {
    if (holds(i)) rows.push_back(i);
  }
  ASSERT_GE(rows.size(), 6);
  for (const bool reversed : {false, true}) {
    if (reversed) std::ranges::reverse(rows);
    const ScanSpec all{.reversed = reversed, .row_conditions = {condition}};
    ExpectRows(table, all, rows);

    ScanSpec spec = all;
    spec.ranges = {{Key(205), Key(390)}, {Key(10), Key(120)}};
    spec.columns = {Columns::Only("v", "n")};
    std::vector<int> inside = rows;
    std::erase_if(inside, [](int i) { return i < 10 || (i >= 120 && i < 205) || i >= 390; });
    ExpectRows(table, spec, inside);

    spec = all;
    spec.row_offset = 3;
    spec.row_limit = rows.size() - 4;
    ExpectRows(table, spec, {rows.begin() + 3, rows.end() - 1});

    // A row has 5 cells.
    spec = all;
    spec.cell_offset = 12;
    spec.cell_limit = 15;
    ExpectRows(table, spec, {rows.begin() + 2, rows.begin() + 6});
  }
}

TEST_P(Api, AValueIndexFindsEqualValuesPrefixesAndRanges) {
  const Table grid = MakeGrid(db());
  const auto in_n = [](const Filter& test) {
    return Filter::InFamily("v", Filter::All({Filter::QualifierIn(KeyRange::Only("n")), test}));
  };
  BeforeAndAfterFlush(grid, [&] {
    ExpectQuery(grid, in_n(Filter::ValueIs("07")), [](int i) { return i % 50 == 7; });
    ExpectQuery(grid, in_n(Filter::ValueIn(KeyRange::Prefix("4"))),
                [](int i) { return i % 50 >= 40; });
    ExpectQuery(grid, in_n(Filter::ValueIn({"09", "12"})),
                [](int i) { return i % 50 >= 9 && i % 50 < 12; });
    ExpectQuery(grid, Filter::InFamily("v", Filter::ValueIs(LongValue(1))),
                [](int i) { return i % 4 == 1; });
    ExpectRows(grid, {.row_conditions = {in_n(Filter::ValueIs("7"))}}, {});
    ExpectRows(grid,
               {.columns = {Columns::Of("v")}, .filter = Filter::ValueIs("49"), .row_limit = 3},
               {49, 99, 149});
  });
}

TEST_P(Api, AQualifierIndexFindsTheRowsThatHaveAColumn) {
  const Table grid = MakeGrid(db());
  BeforeAndAfterFlush(grid, [&] {
    ExpectQuery(grid, Filter::InFamily("w", Filter::QualifierIn(KeyRange::Only("word2"))),
                [](int i) { return i % 30 == 2; });
    ExpectQuery(grid, Filter::InFamily("w", Filter::QualifierIn(KeyRange::Prefix("word2"))),
                [](int i) { return i % 30 == 2 || i % 30 >= 20; });
  });
}

TEST_P(Api, ASpatialIndexFindsShapesBoxesAndPlacesNearby) {
  const Table grid = MakeGrid(db());
  const std::string triangle = "POLYGON((0 0, 12 0, 0 12, 0 0))";
  BeforeAndAfterFlush(grid, [&] {
    ExpectQuery(grid, Filter::InFamily("g", Filter::Intersects(triangle)),
                [](int i) { return X(i) + Y(i) <= 12; });
    ExpectQuery(grid, Filter::InFamily("g", Filter::Within(triangle)),
                [](int i) { return X(i) > 0 && Y(i) > 0 && X(i) + Y(i) < 12; });
    ExpectQuery(grid, Filter::InFamily("b", Filter::Intersects("BOX(3 -inf 4.5, 6 inf 9)")),
                [](int i) { return X(i) >= 3 && X(i) <= 6 && i % 7 >= 5; });
    // A degree is about 110 km either way there.
    ExpectQuery(grid, Filter::InFamily("g", Filter::WithinMetres(10, 10, 170'000)),
                [](int i) { return std::abs(X(i) - 10) <= 1 && std::abs(Y(i) - 10) <= 1; });
  });
}

TEST_P(Api, AnIndexDoesNotFindWhatWasOverwrittenOrDeleted) {
  const Table grid = MakeGrid(db());
  ASSERT_OK(grid.Flush());
  ASSERT_OK(grid.Put(Key(7), "v", "n", "other"));
  ASSERT_OK(grid.Put(Key(8), "v", "n", "07"));
  ASSERT_OK(grid.DeleteRows({Key(100), Key(300)}));
  BeforeAndAfterFlush(grid, [&] {
    ExpectRows(grid, {.row_conditions = {Filter::InFamily("v", Filter::ValueIs("07"))}},
               {8, 57, 307, 357});
  });
}

// The grid's rows by their distance from a place, and then by key.
std::vector<int> ByDistance(double x, double y, size_t count,
                            const std::function<bool(int)>& holds = nullptr) {
  std::vector<int> rows;
  for (int i = 0; i < kRows; ++i) {
    if (!holds || holds(i)) rows.push_back(i);
  }
  std::ranges::stable_sort(
      rows, {}, [=](int i) { return (X(i) - x) * (X(i) - x) + (Y(i) - y) * (Y(i) - y); });
  rows.resize(std::min(count, rows.size()));
  return rows;
}

TEST_P(Api, TheNearestRowsOfAllTabletsComeNearestFirst) {
  const Table grid = MakeGrid(db());
  const ScanSpec near{.nearest = Nearest{Columns::Of("g"), "POINT(10 10)", 11}};
  const std::vector<int> rows = ByDistance(10, 10, 11);
  BeforeAndAfterFlush(grid, [&] {
    ExpectRows(grid, near, rows);
    Scanner scan = grid.Scan(near);
    EXPECT_EQ(scan.distance(), 0);
    for (const int i : rows) {
      ASSERT_NE(scan.Next(), nullptr);
      EXPECT_DOUBLE_EQ(scan.distance(), std::hypot(X(i) - 10, Y(i) - 10));
    }
    EXPECT_EQ(scan.Next(), nullptr);

    ScanSpec spec = near;
    spec.row_offset = 2;
    ExpectRows(grid, spec, {rows.begin() + 2, rows.end()});
    spec.row_limit = 4;
    ExpectRows(grid, spec, {rows.begin() + 2, rows.begin() + 6});

    spec = near;
    spec.columns = {Columns::Only("v", "n"), Columns::Of("g")};
    spec.cell_offset = 1;
    spec.cell_limit = 4;
    EXPECT_EQ(Text(grid.Scan(spec)),
              "k000210: g:=POINT(10 10); k000190: v:n=40 g:=POINT(10 9); k000209: v:n=09");
    ExpectRows(grid, spec, {210, 190, 209});

    spec = near;
    spec.ranges = {{Key(50), Key(380)}};
    spec.row_conditions = {Filter::InFamily("v", Filter::ValueIs(LongValue(3)))};
    ExpectRows(grid, spec,
               ByDistance(10, 10, 11, [](int i) { return i >= 50 && i < 380 && i % 4 == 3; }));

    ExpectRows(grid, {.nearest = Nearest{Columns::Of("g"), "POINT(-3 4)", 1000}},
               ByDistance(-3, 4, kRows));
    ExpectRows(grid, {.nearest = Nearest{Columns::Of("b"), "BOX(0 0 9)", 2}}, {20, 41});
  });

  Scanner scan = grid.Scan({.nearest = Nearest{Columns::Of("g"), "POINT(-1 0)", 1, true}});
  EXPECT_EQ((*scan.Next())->key(), Key(0));
  EXPECT_NEAR(scan.distance(), 111'319.49, 0.01);
}

TEST_P(Api, TheNearestRowsMayComeInParts) {
  ASSERT_OK(table().Split("c"));
  for (const auto& [row, x] : {std::pair("a", 3), {"b", 2}, {"c", 4}, {"d", 1}}) {
    Mutation wide(row);
    wide.Put("e", "", fmt::format("POINT({} 0)", x));
    for (int i = 0; i < 30; ++i) wide.Put("f", Key(i), std::string(20'000, 'x'));
    ASSERT_OK(table().Apply(wide));
  }
  Scanner scan = table().Scan({.row_offset = 1,
                               .partial_rows = true,
                               .nearest = Nearest{Columns::Of("e"), "POINT(0 0)", 3}});
  std::string seen;
  size_t parts = 0;
  size_t cells = 0;
  for (const Result<Row>& row : scan) {
    ++parts;
    cells += row->size();
    if (!row->partial()) seen += fmt::format("{}@{}:{} ", row->key(), scan.distance(), cells);
  }
  EXPECT_EQ(seen, "b@2:31 a@3:62 ");
  EXPECT_GT(parts, 2);
}

TEST_P(Api, NearestIsRefusedWhereItMakesNoSense) {
  const Table grid = MakeGrid(db());
  const ScanSpec near{.nearest = Nearest{Columns::Of("g"), "POINT(0 0)"}};
  EXPECT_ERROR(grid.Get(Key(0), near), Code::kInvalidArgument, "only a scan");
  EXPECT_ERROR(grid.CheckAndMutate({near}, Mutation(Key(0)).DeleteRow()), Code::kInvalidArgument,
               "only a scan");
  EXPECT_ERROR(db().Begin().Get(grid, Key(0), near), Code::kInvalidArgument, "only a scan");
  Transaction txn = db().Begin();
  EXPECT_ERROR(*txn.Scan(grid, near).Next(), Code::kInvalidArgument, "in a transaction");

  const auto refused = [&](const Nearest& nearest, bool reversed = false) {
    return grid.Count({.reversed = reversed, .row_limit = 1, .nearest = nearest});
  };
  EXPECT_ERROR(refused({Columns::Of("g"), "POINT(0 0)"}, true), Code::kInvalidArgument, "reversed");
  EXPECT_ERROR(refused({Columns::Of("g"), "POINT(0 0)", 0}), Code::kInvalidArgument, "not 0");
  EXPECT_ERROR(refused({Columns::Of("g"), "POINT(0 0)", kMaxNearestRows + 1}),
               Code::kInvalidArgument, "not 1000001");
  EXPECT_ERROR(refused({Columns::Of("g"), "POINT(0"}), Code::kInvalidArgument, "WKT");
}

TEST_P(Api, ExplainTellsWhatEachTabletDid) {
  ASSERT_OK(MakeGrid(db()).Flush());
  Reopen();
  const Table grid = *db().OpenTable("grid");
  ScanSpec spec{.row_conditions = {Filter::InFamily("v", Filter::ValueIs("10"))}};
  const Explanation cold = *grid.Explain(spec);
  const std::vector<TabletInfo> tablets = *grid.Tablets();
  EXPECT_EQ(cold.rows, 8);
  ASSERT_EQ(cold.tablets.size(), tablets.size());
  for (size_t i = 0; i < tablets.size(); ++i) {
    EXPECT_EQ(cold.tablets[i].tablet, tablets[i].id);
    EXPECT_EQ(cold.tablets[i].rows, tablets[i].rows);
    EXPECT_EQ(cold.tablets[i].plan, "search the value index of 'v'");
  }
  const ScanCosts costs = cold.Total();
  EXPECT_EQ(costs.files_searched, 4);
  EXPECT_EQ(costs.rows_examined, 8);
  EXPECT_GE(costs.index_nodes, 8);
  EXPECT_GE(costs.index.reads, 4);
  EXPECT_GE(costs.data.reads, 4);
  EXPECT_GT(costs.data.used_bytes, 0);
  EXPECT_LE(costs.data.used_bytes, costs.data.bytes);

  const ScanCosts warm = grid.Explain(spec)->Total();
  EXPECT_EQ(warm.index_nodes, costs.index_nodes);
  EXPECT_EQ(warm.index.reads + warm.data.reads, 0);

  spec.reversed = true;
  EXPECT_EQ(grid.Explain(spec)->tablets.at(0).tablet, tablets.back().id);
  spec.row_limit = 1;
  EXPECT_EQ(grid.Explain(spec)->tablets.size(), 1);
  EXPECT_EQ(grid.Explain()->Total().rows_examined, kRows);
  EXPECT_EQ(grid.Explain({.nearest = Nearest{Columns::Of("g"), "POINT(0 0)"}})->tablets.size(), 4);
}

TEST_P(Api, AnIndexCanBeAddedToALiveTable) {
  ASSERT_OK(table().Split(Key(2)));
  const std::vector<std::string> values = {"POINT(0 0)", "nowhere", "POINT(2 2)", "BOX(1 2 3)"};
  for (int i = 0; i < 4; ++i) {
    ASSERT_OK(table().Put(Key(i), "e", "", values[i]));
    if (i == 2) {
      ASSERT_OK(table().Flush());
    }
  }
  TableSchema schema = *table().Schema();
  schema.families[1].spatial_index = schema.families[1].value_index = true;
  ASSERT_OK(db().AlterTable("t", schema));
  ASSERT_OK(table().Put(Key(4), "e", "", "POINT(1 1)"));
  const ScanSpec window{
      .row_conditions = {Filter::InFamily("e", Filter::Intersects("BOX(1 1, 2 2)"))}};
  EXPECT_EQ(Keys(table().Scan(window)), Listed({2, 4}));

  ASSERT_OK(table().BuildIndexes());
  ExpectRows(table(), window, {2, 4});
  ExpectRows(table(), {.row_conditions = {Filter::InFamily("e", Filter::NotAShape())}}, {1, 3});
  ExpectRows(table(), {.columns = {Columns::Of("e")}, .filter = Filter::ValueIs("nowhere")}, {1});
}

TEST_P(Api, AFamilyWithASpatialIndexRefusesWhatIsNotAShape) {
  const Table grid = MakeGrid(db());
  const auto refuses = [](const Status& status) {
    return HasCode(status, Code::kInvalidArgument, "spatial index");
  };
  const Mutation bad = Mutation("new").Put("v", "", "1").Put("g", "", "POINT(1");
  EXPECT_TRUE(refuses(grid.Put("new", "g", "", "")));
  EXPECT_ERROR(grid.Put("new", "b", "", "POINT(1 2)"), Code::kInvalidArgument, "not 3");
  EXPECT_TRUE(refuses(grid.Append(Key(0), "g", "", " ").status()));
  EXPECT_TRUE(refuses(grid.CheckAndMutate(Condition::Absent("g", ""), bad).status()));
  EXPECT_TRUE(refuses(db().Transact([&](Transaction& txn) {
    const Status put = txn.Put(grid, "a", "v", "", "1");
    return put.ok() ? txn.Apply(grid, bad) : put;
  })));
  const std::vector<Status> outcomes =
      grid.ApplyBatch(std::vector<Mutation>{bad, Mutation("other").Put("g", "", "POINT EMPTY")});
  EXPECT_TRUE(refuses(outcomes[0]));
  EXPECT_OK(outcomes[1]);
  EXPECT_EQ(Keys(grid.Scan({.ranges = {{"", "k"}, {"l", ""}}})), "other");
}

TEST_P(Api, AnIndexedScanInATransactionSeesItsWritesAndMissesNoPhantom) {
  const Table grid = MakeGrid(db());
  const ScanSpec column{
      .row_conditions = {Filter::InFamily("g", Filter::Intersects("BOX(0 9, 0 11)"))},
      .index_use = IndexUse::kAlways};
  BeforeAndAfterFlush(grid, [&] {
    Transaction txn = db().Begin();
    ASSERT_OK(txn.Put(grid, Key(200), "g", "", "POINT(50 50)"));
    ASSERT_OK(txn.Put(grid, Key(399), "g", "", "POINT(0 10)"));
    EXPECT_EQ(Keys(txn.Scan(grid, column)), Listed({180, 220, 399}));
    ASSERT_OK(grid.Put("a", "g", "", "POINT(0 10)"));
    EXPECT_ERROR(txn.Commit(), Code::kConflict, "");
    ASSERT_OK(grid.Delete("a"));
  });
}

}  // namespace
}  // namespace stele::test
