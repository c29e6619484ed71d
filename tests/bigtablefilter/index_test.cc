// Tests of values go ahead of the sieve, where an index can serve them.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "bigtablefilter/rig.h"

namespace stele::bigtablefilter {
namespace {

TEST(Indexes, ServeTestsOfValues) {
  const test::ScratchDirectory directory;
  const Database database = Open(directory.path()).value();
  const TableSchema schema = {.families = {{.name = "f", .value_index = true}, {.name = "g"}},
                              .unit = TimeUnit::kMicroseconds};
  const TestTable t{database.CreateTable("t", schema).value(), schema.unit};
  for (int i = 10; i < 100; ++i) {
    Mutation mutation(std::to_string(i));
    mutation.Put("f", "q", fmt::format("v{}", i), 1);
    if (i == 42) mutation.Put("f", "q", "newer", 2);
    t.table.Apply(mutation, {Durability::kAsync}).status().OrThrow();
  }
  t.table.Flush().OrThrow();

  const auto examined = [&t](const F& filter) {
    Plan plan = t.PlanOf(filter);
    const uint64_t rows = t.table.Explain(plan.spec).value().Total().rows_examined;
    plan.spec.index_use = IndexUse::kNever;
    EXPECT_EQ(t.Read(filter), Print(t.Scan(plan))) << filter.Print();
    return rows;
  };
  EXPECT_EQ(examined(Chain({Fam("f"), Value("v42")})), 1U);
  EXPECT_EQ(examined(Chain({Value("v17|v3\\C*"), Fam("f"), Label("x")})), 11U);
  EXPECT_EQ(examined(Chain({Fam("f"), Qual("q"), Latest(1),
                            ValueRange(Bound{"v40"}, Bound{"v45", false}), F(F::kStrip)})),
            5U);
  EXPECT_EQ(examined(Value("v42")), 90U);  // It might be in g.
}

}  // namespace
}  // namespace stele::bigtablefilter
