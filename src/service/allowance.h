// A scan's offsets and limits, for a scan whose rows are merged outside any tablet.
#pragma once

#include <cstdint>

#include "base/buffer.h"
#include "model/piece.h"
#include "model/row_batch.h"
#include "stele/scan_spec.h"

namespace stele {

class Allowance {
 public:
  // Takes the offsets and limits out of `spec`.
  explicit Allowance(ScanSpec& spec);

  bool IsSpent() const { return rows_left_ == 0 || cells_left_ == 0; }
  // No more rows than this are needed to spend it. 0 if there is no limit.
  uint64_t MostRows() const;
  // Gives `spec` what is left of the limits. REQUIRES: !IsSpent().
  void Limit(ScanSpec& spec) const;
  // Returns whether any of the item is to be shown, having cut it down to that. What it cuts lasts
  // until the next call. REQUIRES: !IsSpent().
  bool Admit(RowBatch::Item& item);

 private:
  bool AdmitCells(RowBatch::Item& item);

  uint64_t rows_to_skip_;
  uint64_t cells_to_skip_;
  uint64_t rows_left_;
  uint64_t cells_left_;
  const bool counts_cells_;
  Buffer cut_;
  PieceWriter writer_;
};

}  // namespace stele
