#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "stele/types.h"

namespace stele::property {

// Draws are never two arguments of one call, whose order a compiler may choose.
class Dice {
 public:
  explicit Dice(uint64_t seed) : bits_(seed) {}

  uint64_t Bits() { return bits_(); }
  size_t Below(size_t count) { return bits_() % count; }
  int64_t Between(int64_t min, int64_t max) { return min + Signed(Below(max - min + 1)); }
  bool OneIn(size_t count) { return Below(count) == 0; }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }
  template <typename List>
  const auto& From(const List& choices) {
    return choices[Below(choices.size())];
  }
  size_t Weighted(const std::vector<size_t>& weights) {
    size_t total = 0;
    for (const size_t weight : weights) total += weight;
    size_t index = 0;
    for (size_t left = Below(total); left >= weights[index]; ++index) left -= weights[index];
    return index;
  }
  // Switches off or boosts some of the weights, but never the first.
  std::vector<size_t> Skew(std::vector<size_t> weights) {
    for (size_t i = 1; i < weights.size(); ++i) weights[i] *= Pick<size_t>({0, 1, 1, 1, 3});
    return weights;
  }

  // One of the keys, or one just beside it.
  std::string Near(const std::vector<std::string>& keys) {
    std::string key = From(keys);
    if (OneIn(4)) key += Pick({'\0', '\0', '\xff'});
    if (OneIn(8) && key.size() > 1) key.pop_back();
    return key;
  }

  KeyRange RangeOver(const std::vector<std::string>& keys) {
    if (OneIn(4)) return KeyRange::Only(From(keys));
    KeyRange range{Near(keys), Near(keys)};
    if (range.start > range.end && !OneIn(10)) std::swap(range.start, range.end);
    if (OneIn(4)) range.start.clear();
    if (OneIn(4)) range.end.clear();
    return range;
  }

 private:
  static int64_t Signed(uint64_t number) { return static_cast<int64_t>(number); }

  std::mt19937_64 bits_;
};

}  // namespace stele::property
