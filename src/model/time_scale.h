// Timestamps in different units.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "stele/status.h"
#include "stele/types.h"

namespace stele {

// Holds any timestamp as nanoseconds.
__extension__ using WideNanos = __int128;

inline int64_t NanosPerTick(TimeUnit unit) {
  if (unit == TimeUnit::kMilliseconds) return 1'000'000;
  return unit == TimeUnit::kMicroseconds ? 1000 : 1;
}

inline int64_t Saturate(WideNanos number) {
  return static_cast<int64_t>(std::clamp<WideNanos>(number, kMinTimestamp, kMaxTimestamp));
}

// Rounds down, also below zero. REQUIRES: divisor > 0.
inline int64_t FloorDivide(int64_t number, int64_t divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

// Converts between a table's unit and a caller's.
class TimeScale {
 public:
  TimeScale() = default;
  TimeScale(TimeUnit table, std::optional<TimeUnit> caller);

  bool IsIdentity() const { return coarser_by_ == 1 && finer_by_ == 1; }
  // Whether one of the caller's timestamps covers several of the table's.
  bool IsCoarser() const { return coarser_by_ > 1; }

  // Refuses a timestamp that the other unit cannot hold.
  Result<Timestamp> ToTable(Timestamp timestamp) const;
  Result<Timestamp> FromTable(Timestamp timestamp) const;
  // The table's timestamps that lie in `range`, which may be none. An open end stays open.
  TimeRange ToTable(TimeRange range) const;

 private:
  TimeUnit table_ = TimeUnit::kRaw;
  TimeUnit caller_ = TimeUnit::kRaw;
  int64_t coarser_by_ = 1;
  int64_t finer_by_ = 1;
};

}  // namespace stele
