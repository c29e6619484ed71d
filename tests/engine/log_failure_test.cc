// A node goes on after its log fails, and says why it did.
#include <gtest/gtest.h>

#include "engine/rig.h"
#include "support/assertions.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;

TEST(LogFailure, ThatNoCallerSeesIsWarnedOfOnce) {
  Rig rig;
  rig.Fill(0, 1, 8, Durability::kSync);
  ASSERT_OK(rig.machine.failures().Arm("log-write:error:1"));
  rig.machine.Pass(20ms);  // The log writes an empty frame, to vouch for its last sync.
  rig.Fill(1, 3, 8, Durability::kSync);
  EXPECT_EQ(rig.machine.TakeWarnings(),
            std::vector<std::string>{"the log failed: induced failure at log-write"});
  rig.CutPowerAndReopen();
  EXPECT_OK(HoldsRows(rig.machine, 0, 3, 8));
}

}  // namespace
}  // namespace stele::test
