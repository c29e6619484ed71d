// What can be told of a filter without a row.
#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "bigtablefilter/region.h"
#include "bigtablefilter/tree.h"

namespace stele::bigtablefilter {

// What may come out, sunk cells included, if each cell goes in once.
struct Yield {
  // If it is exact and nothing repeats, the filter does no more than pass these.
  Region columns = Region::All();
  bool repeats = false;
  bool labels = false;
};
Yield YieldOf(std::span<const Node> chain);

// The cells that matter: the output is the same if all others are left out.
struct Need {
  static constexpr uint64_t kEveryVersion = std::numeric_limits<uint64_t>::max();

  Region columns = Region::All();
  // At most one of these two is narrowed.
  TimeRange time;
  uint64_t versions = kEveryVersion;  // The first so many of each column.

  bool IsNothing() const { return columns.empty() || time.min > time.max; }
};
// Of the node's input, given what matters of its output.
Need NeedBefore(const Node& node, Need after);

// No other row has any output.
Region RowsOf(std::span<const Node> chain);

}  // namespace stele::bigtablefilter
