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

// Uses the codec's contexts on this thread.
void PackAndUnpack(const Rig& rig) {
  const std::string value(5000, 'v');
  ASSERT_OK(rig.table().Put("packed", "f", "", value));
  ASSERT_OK(rig.table().Flush());
  EXPECT_EQ((*rig.table().Get("packed")->begin()).value, value);
  ASSERT_OK(rig.table().Delete("packed"));
}

// Statics fare the same: the main thread's thread_locals are destroyed before them.
TEST(Lifetime, TheDestructorOfAThreadLocalCanWriteAndRead) {
  struct Farewell {
    const Rig& rig;
    ~Farewell() {
      rig.Fill(0, 20, 5000);
      EXPECT_OK(HoldsRows(rig.machine, 0, 20, 5000));
      PackAndUnpack(rig);
    }
  };
  const Rig rig({}, {.families = {{.name = "f"}},
                     .groups = {{.name = std::string(kDefaultGroup), .codec = Codec::kZstd}}});
  std::thread([&rig] {
    thread_local const Farewell farewell{rig};
    rig.Fill(0, 10, 10);
    EXPECT_OK(HoldsRows(rig.machine, 0, 10, 10));
    PackAndUnpack(rig);
  }).join();
  EXPECT_OK(HoldsRows(rig.machine, 0, 20, 5000));
}

}  // namespace
}  // namespace stele::test
