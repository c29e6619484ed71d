#pragma once

#include <cstdint>

#include "records/record.h"

namespace stele::bulkjob {

// What stands for a stretch of records in their order. Those of neighbouring stretches add up to
// the same, wherever the input was cut.
struct Tally {
  uint64_t records = 0;
  uint64_t bytes = 0;   // Of keys and cells.
  uint64_t digest = 0;  // A polynomial in the records' hashes.

  void Append(const records::Record& record);
  void Append(const Tally& later);
  bool operator==(const Tally&) const = default;
};

}  // namespace stele::bulkjob
