#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "index/entries.h"

namespace stele::index {

// Row numbers below some limit: a sorted list while they are few, and then a bit for each row.
class RowSet {
 public:
  explicit RowSet(uint64_t limit) : limit_(limit) {}

  // Returns false for a number that is not below the limit.
  bool Add(uint64_t row) {
    if (row >= limit_) return false;
    if (words_.empty()) {
      AddToList(static_cast<RowNumber>(row));
    } else {
      words_[row / 64] |= uint64_t{1} << row % 64;
    }
    return true;
  }
  // Call it after the last Add, and before the rest.
  void Sort();

  // The least and the greatest of those from `first` up to but not including `end`.
  std::optional<RowNumber> FirstIn(uint64_t first, uint64_t end) const;
  std::optional<RowNumber> LastIn(uint64_t first, uint64_t end) const;
  // Replaces `rows` by the `most` least of those, or the greatest, from the outermost on.
  void List(uint64_t first, uint64_t end, bool greatest, size_t most,
            std::vector<RowNumber>& rows) const;

 private:
  void AddToList(RowNumber row);

  uint64_t limit_;
  std::vector<RowNumber> list_;
  std::vector<uint64_t> words_;
};

}  // namespace stele::index
