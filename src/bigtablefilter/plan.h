// From one of Bigtable's row filters to a read, and from that read's cells to the filter's output.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "stele/scan_spec.h"
#include "stele/status.h"

namespace stele::bigtablefilter {

struct Plan {
  // Has all but the ranges, direction, limits and unit, and orders families by name. Whatever it
  // can say without a sieve, it does.
  ScanSpec spec;
  // The filter can label a cell or repeat it, so each value that is read is to be unwrapped.
  bool wraps_values = false;
  // Those that the filter names outright. The read is to fail if the table lacks one.
  std::vector<std::string> families;
};

// `filter` is a serialized RowFilter; an empty one passes everything. One tick of the read's
// timestamps is `micros_per_tick` of the filter's. `seed` decides which rows a sample takes. The
// plan rests on no schema. A filter that Bigtable would refuse is kInvalidArgument. Unless
// `may_block`, one that may take long to plan is kWouldBlock.
Result<Plan> MakePlan(std::string_view filter, int64_t micros_per_tick, uint64_t seed,
                      bool may_block = true);

// Some identical cells of the output.
struct Copies {
  uint64_t count = 1;      // At least 1. It saturates, and may be far more than a reply can hold.
  std::string_view label;  // Empty if there is none.
  std::string_view value;
};

// Replaces `copies` by what a wrapped value stands for. They refer to it.
Status Unwrap(std::string_view wrapped, std::vector<Copies>& copies);

}  // namespace stele::bigtablefilter
