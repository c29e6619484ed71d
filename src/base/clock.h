// Time is passed in, so that a test can set it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace stele {

using Instant = std::chrono::steady_clock::time_point;
using Duration = std::chrono::nanoseconds;
inline constexpr int64_t kNanosPerSecond = 1'000'000'000;

// For code that waits on real sockets, where a test's clock would be of no use.
inline Instant SteadyNow() { return std::chrono::steady_clock::now(); }

// Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;
  // Nanoseconds since 1970 UTC. May step in either direction.
  virtual int64_t WallNanos() = 0;
  // Never goes back.
  virtual Instant Now() = 0;
};

class SystemClock final : public Clock {
 public:
  int64_t WallNanos() override {
    return Duration(std::chrono::system_clock::now().time_since_epoch()).count();
  }
  Instant Now() override { return SteadyNow(); }
};

// Moves only when told to.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(int64_t wall_nanos) : wall_nanos_(wall_nanos) {}

  int64_t WallNanos() override { return wall_nanos_; }
  Instant Now() override { return Instant(Duration(elapsed_nanos_.load())); }

  void Advance(Duration duration) {
    wall_nanos_ += duration.count();
    elapsed_nanos_ += duration.count();
  }
  void SetWallNanos(int64_t wall_nanos) { wall_nanos_ = wall_nanos; }

 private:
  std::atomic<int64_t> wall_nanos_;
  std::atomic<int64_t> elapsed_nanos_ = 0;
};

}  // namespace stele
