// What is left of a scan, so that another stream can take it up.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "model/row_batch.h"
#include "router/location_cache.h"
#include "stele/scan_spec.h"

namespace stele::router {

// A stream says how far it has come only by its rows. So one that breaks off has to be repeated
// from its last row, or from its start: what it has skipped or counted is taken only at its end.
class ScanCursor {
 public:
  explicit ScanCursor(ScanSpec spec);

  bool done() const { return ranges_.empty(); }
  // The tablet to go on in. It lasts until the next change.
  Target next() const;
  // Begins a stream over what is left within `rows`, and returns its spec.
  ScanSpec Begin(const KeyRange& rows);
  // Takes each of that stream's batches, and moves its counts and reports to the last.
  void Record(RowBatch& batch);
  // For when the stream has failed with `cause`. Fails if no other can go on from there.
  Status CheckResumable(const Status& cause) const;

 private:
  void UseUp(uint64_t rows, uint64_t cells);
  // These drop the rows below `start`, and from `end` on.
  void KeepFrom(std::string_view start);
  void KeepBefore(std::string_view end);

  ScanSpec spec_;  // With what is left of its offsets and limits, and no ranges.
  std::deque<KeyRange> ranges_;
  std::vector<TabletReport> reports_;

  // Of the present stream.
  KeyRange within_;
  uint64_t counted_rows_ = 0;
  uint64_t counted_cells_ = 0;
  bool has_found_rows_ = false;
  std::string unfinished_row_;
};

}  // namespace stele::router
