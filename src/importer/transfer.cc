#include "importer/transfer.h"

#include <algorithm>

namespace stele::importer {

std::vector<KeyRange> CutAt(const std::vector<std::string>& splits, const KeyRange& rows) {
  std::vector<KeyRange> parts = {rows};
  for (auto split = std::ranges::upper_bound(splits, rows.start);
       split != splits.end() && rows.Contains(*split); ++split) {
    parts.back().end = *split;
    parts.push_back({*split, rows.end});
  }
  return parts;
}

std::chrono::milliseconds WallTime() {
  return std::chrono::floor<std::chrono::milliseconds>(
      std::chrono::system_clock::now().time_since_epoch());
}

Timestamp InUnit(std::chrono::milliseconds time, TimeUnit unit) {
  const int64_t factor = unit == TimeUnit::kNanoseconds    ? 1'000'000
                         : unit == TimeUnit::kMicroseconds ? 1'000
                                                           : 1;
  Timestamp scaled = 0;
  if (!__builtin_mul_overflow(time.count(), factor, &scaled)) return scaled;
  return time.count() < 0 ? kMinTimestamp : kMaxTimestamp;
}

}  // namespace stele::importer
