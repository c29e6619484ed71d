#include "hbase/procedures.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>

namespace stele::hbase {
namespace {

constexpr Duration kForEver = std::chrono::hours(1);

TEST(Procedures, QuickWorkGetsAnIdThatAnyNodeVouchesFor) {
  uint64_t id = 0;
  const auto work = [] { return Outcome(); };
  EXPECT_TRUE(Procedures().Run({}, kForEver, work, id).ok());
  EXPECT_TRUE(Procedures().OutcomeOf(id).value_or(Unsupported("waiting")).ok());
}

TEST(Procedures, SlowWorkRunsOnceAndOnlyItsNodeSaysThatItSucceeded) {
  std::latch go(1);
  std::atomic<int> runs = 0;
  const auto work = [&] {
    go.wait();
    ++runs;
    return Outcome();
  };
  Procedures procedures;
  uint64_t id = 0;
  uint64_t again = 0;
  EXPECT_TRUE(procedures.Run({7, 1}, {}, work, id).ok());
  EXPECT_TRUE(procedures.Run({7, 1}, {}, work, again).ok());
  EXPECT_EQ(again, id);
  EXPECT_FALSE(procedures.OutcomeOf(id).has_value());
  EXPECT_FALSE(Procedures().OutcomeOf(id).value_or(Outcome()).ok());

  go.count_down();
  EXPECT_TRUE(procedures.Run({7, 1}, kForEver, work, again).ok());
  EXPECT_TRUE(procedures.OutcomeOf(id).value_or(Unsupported("waiting")).ok());
  EXPECT_EQ(runs, 1);
}

TEST(Procedures, FailedWorkRunsAgain) {
  int runs = 0;
  const auto work = [&runs] { return ++runs == 1 ? Outcome(Exception::kIo, "busy") : Outcome(); };
  Procedures procedures;
  uint64_t id = 0;
  EXPECT_EQ(procedures.Run({7, 1}, kForEver, work, id).message(), "busy");
  EXPECT_TRUE(procedures.Run({7, 1}, kForEver, work, id).ok());
}

}  // namespace
}  // namespace stele::hbase
