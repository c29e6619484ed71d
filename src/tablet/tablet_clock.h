#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "base/clock.h"

namespace stele {

// The time of day as a tablet knows it: it never goes back, so nothing that has expired returns.
// Thread-safe.
class TabletClock {
 public:
  TabletClock(Clock& wall, int64_t floor_nanos) : wall_(wall), floor_nanos_(floor_nanos) {}

  int64_t Now() { return Raise(wall_.WallNanos()); }
  // Returns the later of `nanos` and the latest time so far, which that becomes.
  int64_t Raise(int64_t nanos) {
    nanos = std::min(nanos, ceiling_nanos_.load(std::memory_order_relaxed));
    int64_t floor = floor_nanos_.load(std::memory_order_relaxed);
    while (nanos > floor && !floor_nanos_.compare_exchange_weak(floor, nanos)) {
    }
    return std::max(nanos, floor);
  }
  // For measuring how long something takes, since this one may stand still.
  Clock& source() const { return wall_; }

  // For a replica: it stands at `nanos` until the next call.
  void HoldAt(int64_t nanos) { floor_nanos_ = ceiling_nanos_ = nanos; }

 private:
  Clock& wall_;
  std::atomic<int64_t> floor_nanos_;
  std::atomic<int64_t> ceiling_nanos_ = INT64_MAX;
};

}  // namespace stele
