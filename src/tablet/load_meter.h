// Counts a tablet's requests, and samples their rows to learn where a split would halve them.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stele/cluster.h"

namespace stele {

struct LoadShape {
  // Where a split would share the requests out best: in halves, if they allow it. It is after the
  // tablet's first row. Empty if none is known.
  std::string median;
  // Why no split would help. Falling keys count as rising ones.
  std::optional<HotSpot::Cause> incurable;
};

// Thread-safe.
class LoadMeter {
 public:
  // A request for an earlier row, such as a scan's, is taken to be for `first_row`.
  explicit LoadMeter(std::string first_row) : first_row_(std::move(first_row)) {}

  // Cheap. `row` is one of those that the requests are for.
  void Count(std::string_view row, uint64_t requests = 1) {
    const uint64_t count = count_.fetch_add(requests, std::memory_order_relaxed) + requests;
    if (count >= next_sample_.load(std::memory_order_relaxed)) Sample(row, count);
  }
  uint64_t count() const { return count_.load(std::memory_order_relaxed); }

  // Of the recent requests. Sampling starts with the first call, and keeps pace with the calls.
  LoadShape Shape();

  // For the one who draws the load: the requests, and some of their rows, since its last call.
  // Unless Shape is being called, sampling starts with TakeSample, and keeps pace with that.
  uint64_t TakeCount();
  std::vector<std::string> TakeSample();

 private:
  void Sample(std::string_view row, uint64_t count);
  // Aims at as many samples again before the next call. Requires mutex_.
  void Pace();

  const std::string first_row_;
  std::atomic<uint64_t> count_ = 0;
  std::atomic<uint64_t> next_sample_ = UINT64_MAX;

  std::mutex mutex_;
  uint64_t stride_ = 1;                    // About how many requests pass between two samples.
  std::optional<uint64_t> count_at_pace_;  // At the last call of Pace.
  uint64_t samples_since_pace_ = 0;
  uint64_t count_taken_ = 0;
  size_t untaken_samples_ = 0;
  bool is_shaped_ = false;         // Since the last call of TakeSample.
  std::vector<std::string> ring_;  // The latest samples.
  size_t oldest_ = 0;
};

}  // namespace stele
