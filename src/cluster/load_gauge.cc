#include "cluster/load_gauge.h"

#include <algorithm>
#include <cmath>

namespace stele {
namespace {

// These keep a heartbeat to a few kilobytes.
constexpr size_t kReportedTablets = 32;
constexpr size_t kReportedMedians = 8;
constexpr size_t kMaxMedianBytes = 512;
constexpr double kLeastRate = 0.1;

double Seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

LoadReading LoadGauge::Read(const RouteTable& routes, Instant now) {
  const double seconds = std::max(Seconds(now - read_at_), 1e-3);
  const double kept = std::exp(-seconds / Seconds(memory_));
  read_at_ = now;
  std::erase_if(averages_, [](const auto& average) { return average.second.tablet.expired(); });

  LoadReading reading;
  std::vector<std::pair<double, std::shared_ptr<Tablet>>> used;
  for (std::shared_ptr<Tablet>& tablet : routes.Tablets()) {
    const uint64_t count = tablet->load().count();
    if (count == 0) continue;
    Average& average = averages_[tablet->id()];
    if (average.tablet.lock() != tablet) average = {tablet};
    average.requests = average.requests * kept + static_cast<double>(count - average.count);
    average.seconds = average.seconds * kept + seconds;
    average.count = count;
    const double rate = average.requests / average.seconds;
    reading.rate += rate;
    if (rate >= kLeastRate) used.emplace_back(rate, std::move(tablet));
  }

  std::ranges::stable_sort(used, std::greater(), [](const auto& entry) { return entry.first; });
  used.resize(std::min(used.size(), kReportedTablets));
  for (const auto& [rate, tablet] : used) {
    LoadShape shape;
    if (reading.hottest.size() < kReportedMedians) shape = tablet->load().Shape();
    shape.median.resize(std::min(shape.median.size(), kMaxMedianBytes));
    if (shape.median <= tablet->rows().start) shape.median.clear();
    reading.hottest.push_back(
        {tablet->table(), tablet->id(), rate, std::move(shape.median), shape.incurable});
  }
  return reading;
}

}  // namespace stele
