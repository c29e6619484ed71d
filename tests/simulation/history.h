// What clients did to a row and saw of it, and whether one order of those steps explains it all.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "base/clock.h"

namespace stele::sim {

// All zeros if the row does not exist.
struct RowState {
  uint64_t value = 0;  // No two writes put the same.
  int64_t count = 0;   // Of increments, which read.
  int64_t sum = 0;     // Of adds, which do not.

  bool operator==(const RowState&) const = default;
};

// Each value has one of these marks, and queries ask for rows by them.
inline constexpr uint64_t kMarks = 16;
using MarkSet = uint64_t;  // A bit for each.
inline bool HasMark(const RowState& state, MarkSet marks) {
  return state.value != 0 && (marks >> state.value % kMarks & 1) != 0;
}

struct RowStep {
  // A miss is a query's passing over the row, which shows only that it has none of some marks.
  enum class Kind : uint8_t { kRead, kPut, kSwap, kIncrement, kAdd, kDelete, kMiss };
  static constexpr uint64_t kUnanswered = std::numeric_limits<uint64_t>::max();

  bool answered() const { return ended != kUnanswered; }
  bool only_looks() const { return kind == Kind::kRead || kind == Kind::kMiss; }
  std::string Describe() const;

  Kind kind = Kind::kRead;
  uint64_t argument = 0;  // A value, an amount or a MarkSet.
  uint64_t expected = 0;  // By a swap.
  // These two count only if it was answered. An increment sees only the count.
  RowState seen;
  bool swapped = false;

  // Ticks of one counter. An unanswered write may take effect at any later time, or never.
  uint64_t began = 0;
  uint64_t ended = kUnanswered;
  // For reports.
  std::string client;
  Duration began_at{};
  Duration ended_at{};
};

// Empty if the steps are linearizable, and otherwise an account of the first that is not. Takes
// time exponential in the number of unanswered ones.
std::string FindAnomaly(std::vector<RowStep> steps);

}  // namespace stele::sim
