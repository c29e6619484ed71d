// What is served at the edges of an engine's life, and of a thread's.
#include <gtest/gtest.h>

#include <thread>

#include "engine/rig.h"
#include "support/assertions.h"

namespace stele::test {
namespace {

TEST(Lifetime, AReplayThatCannotBeFlushedShowsNoDroppedFamily) {
  Rig rig({}, {.families = {{.name = "f"}, {.name = "dropped"}}});
  ASSERT_OK(rig.table().Apply(Mutation("both").Put("f", "", "v").Put("dropped", "", "v")));
  ASSERT_OK(rig.table().Put("only", "dropped", "", "v"));
  TableSchema schema = rig.table().Schema().value();
  schema.families.pop_back();
  ASSERT_OK(rig.machine.failures().Arm("file-write:error:1"));
  EXPECT_ERROR(rig.machine.database().AlterTable("t", schema), Code::kOutcomeUnknown, "stored");
  rig.machine.Crash(Loss::kNothing);
  ASSERT_OK(rig.machine.failures().Arm("file-write:error:1"));
  ASSERT_OK(rig.machine.Open());
  ASSERT_TRUE(rig.machine.CellFiles().empty());

  EXPECT_EQ(rig.table().Get("both")->size(), 1U);
  EXPECT_TRUE(rig.table().Get("only")->empty());
  EXPECT_EQ(rig.table().Count()->cells, 1U);
}

// Statics fare the same: the main thread's thread_locals are destroyed before them.
TEST(Lifetime, TheDestructorOfAThreadLocalCanWriteAndRead) {
  struct Farewell {
    const Rig& rig;
    ~Farewell() {
      rig.Fill(0, 20, 5000);
      EXPECT_OK(HoldsRows(rig.machine, 0, 20, 5000));
    }
  };
  const Rig rig;
  std::thread([&rig] {
    thread_local const Farewell farewell{rig};
    rig.Fill(0, 10, 10);
    EXPECT_OK(HoldsRows(rig.machine, 0, 10, 10));
  }).join();
  EXPECT_OK(HoldsRows(rig.machine, 0, 20, 5000));
}

}  // namespace
}  // namespace stele::test
