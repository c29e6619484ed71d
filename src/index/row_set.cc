#include "index/row_set.h"

#include <algorithm>
#include <bit>

namespace stele::index {
namespace {

// Clearing and passing over this many bits takes about as long as sorting one number into a list.
constexpr uint64_t kBitsPerListedRow = 2048;

}  // namespace

RowSet::RowSet(uint64_t limit, uint64_t expected) : limit_(limit) {
  if (expected * kBitsPerListedRow > limit) words_.resize((limit + 63) / 64);
}

void RowSet::Sort() { std::ranges::sort(list_); }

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
