// Counting from many threads at once, without their passing a cache line about.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace stele::metrics {

inline constexpr size_t kStripes = 32;

// Threads take the stripes in turn, so a few may share one.
inline size_t OwnStripe() {
  thread_local size_t own = kStripes;
  if (own == kStripes) [[unlikely]] {
    static std::atomic<size_t> next = 0;
    own = next++ % kStripes;
  }
  return own;
}

// A count that orders nothing else. Thread-safe.
class Count {
 public:
  void Add(uint64_t amount = 1) { value_.fetch_add(amount, std::memory_order_relaxed); }
  uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_ = 0;
};

// The same, for what every request adds to.
class StripedCount {
 public:
  void Add() { stripes_[OwnStripe()].count.Add(); }
  uint64_t value() const {
    uint64_t sum = 0;
    for (const Stripe& stripe : stripes_) sum += stripe.count.value();
    return sum;
  }

 private:
  struct alignas(64) Stripe {
    Count count;
  };
  std::array<Stripe, kStripes> stripes_;
};

}  // namespace stele::metrics
