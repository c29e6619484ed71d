// The last few minutes of a node's traffic, and of its cluster's load.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "metrics/meters.h"
#include "service/observatory.h"

namespace stele::console {

inline constexpr Duration kFramePeriod = std::chrono::seconds(2);
inline constexpr size_t kMaxFrames = 300;
inline constexpr size_t kMaxHistoryBytes = size_t{8} << 20;

// Of one kind of operation. The first four are for each second.
struct Traffic {
  double requests = 0;
  double errors = 0;
  double rows = 0;
  double bytes = 0;
  std::optional<Duration> p50, p95, p99;
};

struct Frame {
  int64_t ended_nanos = 0;  // Since 1970.
  std::array<Traffic, metrics::kOperations> traffic;
  // A few hundred at most, so one may stand for a run of quiet tablets. Long rows are cut short.
  std::vector<TabletUse> loads;
};

using Frames = std::vector<std::shared_ptr<const Frame>>;  // Oldest first.
using TabletRates = std::unordered_map<TabletId, double>;

// Thread-safe, but only one thread records.
class History {
 public:
  explicit History(metrics::Meters& meters) : meters_(meters), recorded_at_(meters.clock().Now()) {}

  // Adds a frame for the time since the last.
  void Record(Observatory& observatory);

  Frames frames() const;
  // In the last frame, of every tablet that was in use.
  std::shared_ptr<const TabletRates> rates() const;

 private:
  metrics::Meters& meters_;
  Instant recorded_at_;
  std::array<metrics::RequestTotals, metrics::kOperations> totals_;

  mutable std::mutex mutex_;
  std::deque<std::shared_ptr<const Frame>> frames_;
  size_t bytes_ = 0;
  std::shared_ptr<const TabletRates> rates_ = std::make_shared<TabletRates>();
};

}  // namespace stele::console
