#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "model/row_access.h"
#include "stele/explanation.h"

namespace stele {

// A stretch of a scan's result. The bytes belong to the scan, and last until its next batch.
struct RowBatch {
  struct Item {
    std::string_view key;
    std::string_view cells;  // As RowAccess takes them. Never empty.
    bool partial = false;    // The next item is more of this row.
  };

  std::vector<Item> rows;
  std::shared_ptr<const FamilyNames> names;  // Set if there are rows.
  // Nothing follows. A batch can be empty without being the last: a scan that is skipping a lot
  // reports back now and then.
  bool last = false;
  // In the last batch: the spec's sieve halted, in the last tablet that the scan read.
  bool halted = false;
  // The last row looked at, returned or not. Empty if that is not known, as over a network.
  std::string_view reached;
  // What a counting scan found in this stretch, in place of `rows`.
  uint64_t counted_rows = 0;
  uint64_t counted_cells = 0;
  // What it looked at in this stretch and did not return. Whatever a seek jumps over is not
  // counted.
  uint64_t dropped_rows = 0;
  uint64_t dropped_cells = 0;
  // How much of the spec's row_offset and cell_offset is not yet used up.
  uint64_t row_offset_left = 0;
  uint64_t cell_offset_left = 0;
  // With ScanSpec::nearest, one for each of `rows`.
  std::vector<double> distances;
  // With ScanMode::kExplain, one for each tablet that the scan left in this stretch.
  std::vector<TabletReport> reports;
};

}  // namespace stele
