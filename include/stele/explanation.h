// How a scan was carried out, and what it took.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "stele/types.h"

namespace stele {

// The reads that missed the cache in memory. A cluster's disk cache may have served some.
struct StoreReads {
  uint64_t reads = 0;
  uint64_t bytes = 0;
  uint64_t used_bytes = 0;  // The rest were read ahead, or lay between two wanted parts.

  StoreReads& operator+=(const StoreReads& other);
  bool operator==(const StoreReads&) const = default;
};

struct ScanCosts {
  uint64_t files_searched = 0;  // Through an index.
  uint64_t index_nodes = 0;     // Visited, inner ones and leaves, in files and memtables.
  uint64_t rows_examined = 0;
  StoreReads index;  // Of value and spatial indexes.
  StoreReads data;   // Of rows, and of the blocks that find them by key.

  ScanCosts& operator+=(const ScanCosts& other);
  bool operator==(const ScanCosts&) const = default;
};

struct TabletReport {
  uint64_t tablet = 0;
  KeyRange rows;
  bool used_index = false;
  std::string plan;  // For people to read. The wording may change.
  ScanCosts costs;

  bool operator==(const TabletReport&) const = default;
};

struct Explanation {
  // What the scan returns.
  uint64_t rows = 0;
  uint64_t cells = 0;
  std::vector<TabletReport> tablets;  // In the scan's order.

  ScanCosts Total() const;
};

}  // namespace stele
