// Counts a tablet's requests, and samples their rows to learn where a split would halve them.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stele/cluster.h"

namespace stele {

struct LoadShape {
  std::string median;  // About half the requests are for earlier rows. Empty if none is known.
  std::optional<HotSpot::Cause> incurable;  // Why no split would help.
};

// Thread-safe.
class LoadMeter {
 public:
  // Cheap. `row` is one of those that the requests are for.
  void Count(std::string_view row, uint64_t requests = 1) {
    const uint64_t count = count_.fetch_add(requests, std::memory_order_relaxed) + requests;
    if (count >= next_sample_.load(std::memory_order_relaxed)) Sample(row, count);
  }
  uint64_t count() const { return count_.load(std::memory_order_relaxed); }

  // Of the recent requests. Sampling starts with the first call, and keeps pace with the calls.
  LoadShape Shape();

 private:
  void Sample(std::string_view row, uint64_t count);

  std::atomic<uint64_t> count_ = 0;
  std::atomic<uint64_t> next_sample_ = UINT64_MAX;

  std::mutex mutex_;
  uint64_t stride_ = 1;            // About how many requests pass between two samples.
  uint64_t count_at_shape_ = 0;    // At the last call of Shape.
  std::vector<std::string> ring_;  // The latest samples.
  size_t oldest_ = 0;
};

}  // namespace stele
