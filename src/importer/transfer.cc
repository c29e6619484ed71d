#include "importer/transfer.h"

#include <algorithm>

#include "model/time_scale.h"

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
  return Saturate(WideNanos{time.count()} * (1'000'000 / NanosPerTick(unit)));
}

}  // namespace stele::importer
