#include "simulation/history.h"

#include <gtest/gtest.h>

namespace stele::sim {
namespace {

using Kind = RowStep::Kind;
constexpr uint64_t kUnanswered = RowStep::kUnanswered;

RowStep Write(Kind kind, uint64_t argument, uint64_t began, uint64_t ended) {
  return {.kind = kind, .argument = argument, .began = began, .ended = ended};
}

RowStep Read(RowState seen, uint64_t began, uint64_t ended) {
  return {.seen = seen, .began = began, .ended = ended};
}

RowStep Swap(uint64_t expected, uint64_t value, bool swapped, uint64_t began, uint64_t ended) {
  return {Kind::kSwap, value, expected, {}, swapped, began, ended};
}

bool Explains(std::vector<RowStep> steps) { return FindAnomaly(std::move(steps)).empty(); }

TEST(History, OverlappingStepsTakeEffectInEitherOrderButOnlyOne) {
  const RowStep first = Write(Kind::kPut, 1, 1, 4);
  const RowStep second = Write(Kind::kPut, 2, 2, 3);
  EXPECT_TRUE(Explains({first, second, Read({1}, 5, 6)}));
  EXPECT_TRUE(Explains({first, second, Read({2}, 5, 6)}));
  EXPECT_FALSE(Explains({first, second, Read({1}, 5, 6), Read({2}, 7, 8)}));
}

TEST(History, ALostWriteAndAStaleReadAreAnomalies) {
  const RowStep put = Write(Kind::kPut, 1, 1, 2);
  EXPECT_FALSE(Explains({put, Read({}, 3, 4)}));
  EXPECT_FALSE(Explains({put, Write(Kind::kDelete, 0, 3, 4), Read({1}, 5, 6)}));
  EXPECT_TRUE(Explains({put, Write(Kind::kDelete, 0, 3, 6), Read({1}, 4, 5)}));
}

TEST(History, AnUnansweredWriteAppliesLateOrNeverButNotEarlyOrTwice) {
  const RowStep add = Write(Kind::kAdd, 5, 3, kUnanswered);
  EXPECT_TRUE(Explains({add, Read({}, 4, 5)}));
  EXPECT_TRUE(Explains({add, Read({}, 4, 5), Read({.sum = 5}, 6, 7)}));
  EXPECT_FALSE(Explains({add, Read({.sum = 5}, 1, 2)}));
  EXPECT_FALSE(Explains({add, Read({.sum = 10}, 4, 5)}));
  EXPECT_FALSE(Explains({add, Read({.sum = 5}, 4, 5), Read({}, 6, 7)}));
}

TEST(History, AQueryMissesARowOnlyWhileItHasNoneOfTheMarks) {
  const RowStep put = Write(Kind::kPut, kMarks + 2, 2, 4);
  EXPECT_TRUE(Explains({put, Write(Kind::kMiss, 0b1011, 5, 6)}));
  EXPECT_FALSE(Explains({put, Write(Kind::kMiss, 0b0100, 5, 6)}));
  EXPECT_TRUE(Explains({put, Write(Kind::kMiss, 0b0101, 3, 6)}));
}

TEST(History, OneOfTwoSwapsWinsAndAnIncrementSeesThoseBeforeIt) {
  EXPECT_TRUE(Explains({Swap(0, 1, false, 1, 3), Swap(0, 2, true, 2, 4)}));
  EXPECT_FALSE(Explains({Swap(0, 1, true, 1, 3), Swap(0, 2, true, 2, 4)}));
  EXPECT_FALSE(Explains({Swap(0, 1, false, 1, 2)}));

  RowStep first = Write(Kind::kIncrement, 3, 1, 2);
  RowStep second = Write(Kind::kIncrement, 4, 3, 4);
  first.seen.count = 3;
  second.seen.count = 7;
  EXPECT_TRUE(Explains({first, second}));
  second.seen.count = 4;
  EXPECT_FALSE(Explains({first, second}));
}

}  // namespace
}  // namespace stele::sim
