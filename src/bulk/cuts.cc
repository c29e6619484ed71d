#include "bulk/cuts.h"

#include <algorithm>

namespace stele::bulk {
namespace {

// The weights before each key, and then of all.
class RunningWeights {
 public:
  explicit RunningWeights(std::span<const KeySample::Key> keys) {
    for (const KeySample::Key& key : keys) sums_.push_back(sums_.back() + key.weight);
  }

  uint64_t Before(size_t index) const { return sums_[index]; }
  // The furthest end of a part that starts at `start`, and the earliest start of one that ends at
  // `end`, if it may weigh `limit`.
  size_t EndFrom(size_t start, uint64_t limit) const {
    return static_cast<size_t>(std::ranges::upper_bound(sums_, sums_[start] + limit) -
                               sums_.begin() - 1);
  }
  size_t StartFor(size_t end, uint64_t limit) const {
    return FirstWith(sums_[end] - std::min(limit, sums_[end]));
  }
  // REQUIRES: `weight` is at most the total.
  size_t Nearest(uint64_t weight) const {
    const size_t above = FirstWith(weight);
    return above > 0 && weight - sums_[above - 1] < sums_[above] - weight ? above - 1 : above;
  }

  // The least that the heaviest of `parts` can weigh.
  uint64_t LeastLimit(size_t parts) const {
    uint64_t low = 0;
    for (uint64_t high = sums_.back(); low < high;) {
      const uint64_t limit = low + (high - low) / 2;
      size_t end = 0;
      for (size_t part = 0; part < parts; ++part) end = EndFrom(end, limit);
      if (end + 1 == sums_.size()) {
        high = limit;
      } else {
        low = limit + 1;
      }
    }
    return low;
  }

 private:
  size_t FirstWith(uint64_t weight) const {
    return static_cast<size_t>(std::ranges::lower_bound(sums_, weight) - sums_.begin());
  }

  std::vector<uint64_t> sums_{0};
};

}  // namespace

std::string_view CutBetween(std::string_view previous, std::string_view row) {
  size_t end = static_cast<size_t>(std::ranges::mismatch(previous, row).in2 - row.begin()) + 1;
  const auto byte = [row](size_t at) { return static_cast<uint8_t>(row[at]); };
  const size_t limit = std::min(row.size(), end + 3);
  while (end < limit && byte(end - 1) >= 0x80 && (byte(end) & 0xc0) == 0x80) ++end;
  return row.substr(0, end);
}

std::vector<size_t> EvenParts(std::span<const KeySample::Key> keys, size_t parts) {
  parts = std::min(parts, keys.size());
  if (parts <= 1) return {};
  const RunningWeights weights(keys);
  const uint64_t limit = weights.LeastLimit(parts);
  // First how early each part may start, for it and the later ones to keep to the limit.
  std::vector<size_t> starts(parts - 1);
  for (size_t part = starts.size(), end = keys.size(); part-- > 0;) {
    end = starts[part] = weights.StartFor(end, limit);
  }
  size_t previous = 0;
  for (size_t& start : starts) {
    const uint64_t used = weights.Before(previous);
    const size_t even = weights.Nearest(used + (weights.Before(keys.size()) - used) / parts);
    --parts;
    const size_t latest = std::min(weights.EndFrom(previous, limit), keys.size() - parts);
    previous = start = std::min(std::max({even, start, previous + 1}), latest);
  }
  return starts;
}

std::vector<std::string> EvenCuts(std::span<const KeySample::Key> keys, size_t parts) {
  std::vector<std::string> cuts;
  for (const size_t start : EvenParts(keys, parts)) {
    cuts.emplace_back(CutBetween(keys[start - 1].row, keys[start].row));
  }
  return cuts;
}

void SortAndCombine(std::vector<KeySample::Key>& keys) {
  std::ranges::sort(keys, {}, &KeySample::Key::row);
  size_t kept = 0;
  for (KeySample::Key& key : keys) {
    if (kept > 0 && keys[kept - 1].row == key.row) {
      keys[kept - 1].weight += key.weight;
    } else {
      std::swap(keys[kept++], key);
    }
  }
  keys.resize(kept);
}

uint64_t TotalWeight(std::span<const KeySample::Key> keys) {
  uint64_t total = 0;
  for (const KeySample::Key& key : keys) total += key.weight;
  return total;
}

std::span<const KeySample::Key> KeysWithin(std::span<const KeySample::Key> keys,
                                           const KeyRange& rows) {
  const auto first_from = [keys](const std::string& row) {
    return std::ranges::lower_bound(keys, row, {}, &KeySample::Key::row);
  };
  return {first_from(rows.start), rows.end.empty() ? keys.end() : first_from(rows.end)};
}

std::vector<KeyRange> RangesBetween(std::span<const std::string> cuts) {
  std::vector<KeyRange> ranges(1);
  for (const std::string& cut : cuts) {
    ranges.back().end = cut;
    ranges.push_back({cut, ""});
  }
  return ranges;
}

}  // namespace stele::bulk
