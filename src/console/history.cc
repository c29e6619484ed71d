#include "console/history.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

namespace stele::console {
namespace {

// This many of the busiest tablets stay apart, and the others are joined into about as many runs.
constexpr size_t kBusyTablets = 96;
constexpr size_t kMaxLoads = 3 * kBusyTablets;
constexpr size_t kMaxRowBytes = 256;

Traffic TrafficBetween(const metrics::RequestTotals& before, const metrics::RequestTotals& after,
                       Duration interval) {
  const double seconds = std::max(std::chrono::duration<double>(interval).count(), 1e-3);
  const auto rate = [seconds](uint64_t count) { return static_cast<double>(count) / seconds; };
  const auto errors = [](const auto& totals) {
    return std::reduce(totals.errors.begin(), totals.errors.end());
  };
  const metrics::Distribution times = after.times.Since(before.times);
  return {.requests = rate(after.requests - before.requests),
          .errors = rate(errors(after) - errors(before)),
          .rows = rate(after.rows - before.rows),
          .bytes = rate(after.bytes - before.bytes),
          .p50 = times.Quantile(0.5),
          .p95 = times.Quantile(0.95),
          .p99 = times.Quantile(0.99)};
}

void JoinQuietOnes(std::vector<TabletUse>& loads) {
  if (loads.size() <= kMaxLoads) return;
  std::ranges::nth_element(loads, loads.begin() + kBusyTablets, std::greater(), &TabletUse::rate);
  const std::span<TabletUse> quiet = std::span(loads).subspan(kBusyTablets);
  std::ranges::sort(quiet, {},
                    [](const auto& load) { return std::tie(load.table, load.rows.start); });

  std::vector<TabletUse> runs;
  size_t room = 0;
  for (TabletUse& load : quiet) {
    if (room == 0 || runs.back().table != load.table) {
      runs.push_back({.table = load.table, .rows = {std::move(load.rows.start), ""}});
      room = quiet.size() / kBusyTablets;
    }
    runs.back().rows.end = std::move(load.rows.end);
    runs.back().rate += load.rate;
    --room;
  }
  // With a great many tables in use, the quietest are left out.
  std::ranges::sort(runs, std::greater(), &TabletUse::rate);
  runs.resize(std::min(runs.size(), kMaxLoads - kBusyTablets));
  loads.resize(kBusyTablets);
  std::ranges::move(runs, std::back_inserter(loads));
}

void Shorten(std::string& row) {
  if (row.size() <= kMaxRowBytes) return;
  row.resize(kMaxRowBytes);
  row.shrink_to_fit();
}

size_t BytesOf(const Frame& frame) {
  size_t bytes = sizeof frame;
  for (const TabletUse& load : frame.loads) {
    bytes += sizeof load + load.rows.start.size() + load.rows.end.size();
    for (const std::string& row : load.sample) bytes += sizeof(std::string) + row.size();
  }
  return bytes;
}

}  // namespace

void History::Record(Observatory& observatory) {
  const Instant now = meters_.clock().Now();
  const Duration interval = now - std::exchange(recorded_at_, now);
  auto frame = std::make_shared<Frame>();
  frame->ended_nanos = meters_.clock().WallNanos();
  for (size_t i = 0; i < metrics::kOperations; ++i) {
    const metrics::RequestTotals totals = meters_.Of(static_cast<metrics::Operation>(i)).Read();
    frame->traffic[i] = TrafficBetween(std::exchange(totals_[i], totals), totals, interval);
  }

  frame->loads = observatory.TakeLoads(interval);
  auto rates = std::make_shared<TabletRates>();
  for (const TabletUse& load : frame->loads) (*rates)[load.id] += load.rate;
  JoinQuietOnes(frame->loads);
  frame->loads.shrink_to_fit();
  for (TabletUse& load : frame->loads) {
    Shorten(load.rows.start);
    Shorten(load.rows.end);
    std::ranges::for_each(load.sample, Shorten);
  }

  const std::lock_guard lock(mutex_);
  rates_ = std::move(rates);
  bytes_ += BytesOf(*frame);
  frames_.push_back(std::move(frame));
  for (; frames_.size() > kMaxFrames || bytes_ > kMaxHistoryBytes; frames_.pop_front()) {
    bytes_ -= BytesOf(*frames_.front());
  }
}

Frames History::frames() const {
  const std::lock_guard lock(mutex_);
  return {frames_.begin(), frames_.end()};
}

std::shared_ptr<const TabletRates> History::rates() const {
  const std::lock_guard lock(mutex_);
  return rates_;
}

}  // namespace stele::console
