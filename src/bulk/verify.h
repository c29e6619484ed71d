// Compares a table with the records that it was loaded from.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "bulk/sorter.h"
#include "stele/table.h"

namespace stele::bulk {

struct VerifyOptions {
  std::set<std::string> families;  // Others in the table are passed over.
  bool replace = false;            // As in LoadOptions.
  bool repair = false;             // Makes the rows that differ what the records say.
  uint32_t threads = 1;
};

struct VerifySummary {
  struct Rows {
    uint64_t count = 0;
    std::vector<std::string> first;  // Up to 20, in order.
  };

  uint64_t same = 0;
  Rows missing;    // Only the source has them.
  Rows extra;      // Only the table has them, as when they were deleted at the source.
  Rows differing;  // In the newest value of some column.
};

// Compares the version of each column that a read returns first with what loading the records into
// an empty table would leave there. The summary is of what it found, before any repair.
Result<VerifySummary> Verify(const Table& table, const Sorted& sorted,
                             const VerifyOptions& options);

}  // namespace stele::bulk
