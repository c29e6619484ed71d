#include "index/row_set.h"

#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <utility>

namespace stele::index {
namespace {

// Clearing and passing over this many bits takes about as long as sorting one number into a list.
constexpr uint64_t kBitsPerListedRow = 1024;

}  // namespace

void RowSet::AddToList(RowNumber row) {
  list_.push_back(row);
  if (list_.size() * kBitsPerListedRow <= limit_) return;
  words_.resize((limit_ + 63) / 64);
  for (const RowNumber listed : std::exchange(list_, {})) Add(listed);
}

void RowSet::Sort() {
  boost::sort::pdqsort(list_.begin(), list_.end());
  list_.erase(std::ranges::unique(list_).begin(), list_.end());
}

void RowSet::List(uint64_t first, uint64_t end, bool greatest, size_t most,
                  std::vector<RowNumber>& rows) const {
  rows.clear();
  if (words_.empty() && !greatest) {
    for (auto row = std::ranges::lower_bound(list_, first);
         row != list_.end() && *row < end && rows.size() < most; ++row) {
      rows.push_back(*row);
    }
    return;
  }
  while (rows.size() < most) {
    const std::optional<RowNumber> row = greatest ? LastIn(first, end) : FirstIn(first, end);
    if (!row) return;
    rows.push_back(*row);
    greatest ? end = *row : first = uint64_t{*row} + 1;
  }
}

std::optional<RowNumber> RowSet::FirstIn(uint64_t first, uint64_t end) const {
  end = std::min(end, limit_);
  uint64_t row = first;
  if (words_.empty()) {
    const auto found = std::ranges::lower_bound(list_, first);
    row = found == list_.end() ? end : *found;
  } else {
    for (; row < end; row = (row / 64 + 1) * 64) {
      const uint64_t bits = words_[row / 64] >> row % 64;
      if (bits == 0) continue;
      row += std::countr_zero(bits);
      break;
    }
  }
  return row < end ? std::optional(static_cast<RowNumber>(row)) : std::nullopt;
}

std::optional<RowNumber> RowSet::LastIn(uint64_t first, uint64_t end) const {
  uint64_t after = std::min(end, limit_);
  if (words_.empty()) {
    const auto found = std::ranges::lower_bound(list_, after);
    after = found == list_.begin() ? 0 : uint64_t{found[-1]} + 1;
  } else {
    for (; after > first; after = (after - 1) / 64 * 64) {
      const uint64_t bits = words_[(after - 1) / 64] << (63 - (after - 1) % 64);
      if (bits == 0) continue;
      after -= std::countl_zero(bits);
      break;
    }
  }
  return after > first ? std::optional(static_cast<RowNumber>(after - 1)) : std::nullopt;
}

}  // namespace stele::index
