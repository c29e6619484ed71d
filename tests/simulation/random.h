// The same numbers from a seed with any standard library.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>

#include "base/clock.h"

namespace stele::sim {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  // SplitMix64.
  uint64_t Next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  uint64_t Below(uint64_t limit) { return Next() % limit; }
  // Both ends are included.
  uint64_t Between(uint64_t low, uint64_t high) { return low + Below(high - low + 1); }
  Duration Between(Duration low, Duration high) {
    return low + Duration(Below((high - low).count() + 1));
  }
  // Each order of magnitude is about as likely as the next.
  Duration Spread(Duration low, Duration high) {
    const Duration from = low * (int64_t{1} << Below(std::bit_width<uint64_t>(high / low)));
    return Between(from, std::min(2 * from, high));
  }
  // Never, if `count` is 0.
  bool OneIn(uint64_t count) { return count != 0 && Below(count) == 0; }

  template <typename T>
  T Of(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }
  template <typename Container>
  auto& Among(Container& choices) {
    return choices[Below(choices.size())];
  }

 private:
  uint64_t state_;
};

}  // namespace stele::sim
