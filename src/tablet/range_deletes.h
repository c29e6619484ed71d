#pragma once

#include <string_view>
#include <vector>

#include "catalog/records.h"

namespace stele {

// A tablet's deletes of row ranges, cut into pieces that do not overlap. Immutable.
class RangeDeletes {
 public:
  struct Fragment {
    std::string_view start;
    std::string_view end;  // Empty: no bound.
    Sequence floor = 0;    // What was written here before this is gone.
  };

  // REQUIRES: sequences never fall, and no range is empty.
  explicit RangeDeletes(std::vector<RangeDelete> deletes);
  RangeDeletes(const RangeDeletes&) = delete;
  RangeDeletes& operator=(const RangeDeletes&) = delete;
  ~RangeDeletes() = default;

  const std::vector<RangeDelete>& all() const { return deletes_; }
  std::vector<RangeDelete> Through(Sequence sequence) const;
  // The rows that the deletes after `sequence` cover, as the fewest ranges.
  std::vector<KeyRange> RowsAfter(Sequence sequence) const;
  Sequence newest() const { return deletes_.back().sequence; }
  // Null if no delete covers the row.
  const Fragment* Find(std::string_view row) const;

 private:
  const std::vector<RangeDelete> deletes_;
  std::vector<Fragment> fragments_;
};

}  // namespace stele
