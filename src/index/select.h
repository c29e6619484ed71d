#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

namespace stele::index {

// As std::partition, but it tests 64 items at a time without a branch. Returns how many pass.
template <typename Item, typename Test>
size_t Partition(std::span<Item> items, const Test& passes) {
  size_t count = 0;
  for (const Item& item : items) count += passes(item) ? 1 : 0;
  struct Side {
    std::span<Item> untested;
    bool strays_pass;
    Item* block = nullptr;
    uint64_t strays = 0;  // Of that block.
  };
  const auto find_stray = [&passes](Side& side) {
    while (side.strays == 0 && !side.untested.empty()) {
      const size_t size = std::min<size_t>(side.untested.size(), 64);
      side.block = side.untested.data();
      side.untested = side.untested.subspan(size);
      uint64_t strays = 0;
      for (size_t i = size; i-- > 0;)
        strays = 2 * strays + (passes(side.block[i]) == side.strays_pass);
      side.strays = strays;
    }
    return side.strays != 0;
  };
  for (Side front{items.first(count), false}, back{items.subspan(count), true};
       find_stray(front) && find_stray(back);
       front.strays &= front.strays - 1, back.strays &= back.strays - 1) {
    std::swap(front.block[std::countr_zero(front.strays)],
              back.block[std::countr_zero(back.strays)]);
  }
  return count;
}

// Moves the `count` items with the least keys to the front, as std::nth_element does, which takes a
// third of the time of building a spatial index. This passes over them fewer times, by sampling for
// its pivots, and with no branch to mispredict.
template <typename Item, typename KeyOf>
void SelectLeast(std::span<Item> items, size_t count, const KeyOf& key_of) {
  constexpr size_t kFewItems = 12;
  std::array<float, 512> sample;
  for (int pass = 0; pass < 16 && items.size() > kFewItems && count > 0; ++pass) {
    const size_t size = items.size();
    const size_t samples = std::min(static_cast<size_t>(std::sqrt(size)) / 2 + 2, sample.size());
    for (size_t i = 0; i < samples; ++i)
      sample[i] = key_of(items[(2 * i + 1) * size / (2 * samples)]);
    // A pivot a little nearer the middle leaves the smaller side to go on with.
    const size_t margin = static_cast<size_t>(std::sqrt(samples)) / 4;
    const size_t even = count * samples / size;
    const size_t rank = std::max<size_t>(2 * count < size ? even + margin : even - margin, 1);
    std::nth_element(sample.begin(), sample.begin() + rank, sample.begin() + samples);
    const float pivot = sample[rank];

    const size_t below = Partition(items, [&](const Item& item) { return key_of(item) < pivot; });
    if (below == 0) break;  // Another pass would be the same.
    if (count < below) {
      items = items.first(below);
    } else {
      items = items.subspan(below);
      count -= below;
    }
  }
  if (count > 0) std::ranges::nth_element(items, items.begin() + count, {}, key_of);
}

}  // namespace stele::index
