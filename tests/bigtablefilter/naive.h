// Filters as Bigtable's documentation defines them: each maps a list of cells to another.
#pragma once

#include <cstdint>

#include "bigtablefilter/rig.h"

namespace stele::bigtablefilter {

// A misreading of the rules, to show that the property test would notice one.
enum class Bug : uint8_t {
  kNone,
  kCopiesCountOnce,      // In a column's limit.
  kPredicateSeesTheRow,  // Rather than its own input.
  kSinkAlsoPasses,       // To its parent.
  kTimeIncludesItsEnd,
};

// `row` is one row's cells, in order. A sample passes it if its probability is over a half.
Cells Evaluate(const F& filter, const Cells& row, Bug bug = Bug::kNone);

}  // namespace stele::bigtablefilter
