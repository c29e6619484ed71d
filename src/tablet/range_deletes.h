#pragma once

#include <string_view>
#include <vector>

#include "catalog/records.h"

namespace stele {

// Deletes of ranges are kept in the tablet's record, and etcd takes at most 1.5 MiB in a commit. So
// the limits on them count one with long bounds as several, of up to 64 bytes each.
inline size_t WeightOf(std::string_view start, std::string_view end) {
  return 1 + (start.size() + end.size()) / 64;
}
// From the first on, writers wait for a compaction. A delete that gets past that is refused at the
// second.
inline constexpr size_t kCloggedRangeDeletes = 4096;
inline constexpr size_t kMaxRangeDeletes = 6144;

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
  size_t weight() const { return weight_; }
  std::vector<RangeDelete> Through(Sequence sequence) const;
  // The rows that the deletes after `sequence` cover, as the fewest ranges.
  std::vector<KeyRange> RowsAfter(Sequence sequence) const;
  Sequence newest() const { return deletes_.back().sequence; }
  // Null if no delete covers the row.
  const Fragment* Find(std::string_view row) const;

 private:
  const std::vector<RangeDelete> deletes_;
  std::vector<Fragment> fragments_;
  size_t weight_ = 0;
};

}  // namespace stele
