#include "tablet/load_meter.h"

#include <algorithm>
#include <utility>

#include "base/hash.h"

namespace stele {
namespace {

constexpr size_t kSamples = 256;
constexpr size_t kMinSamples = 64;
// So the samples span the last few calls of Shape.
constexpr uint64_t kSamplesPerShape = 48;
// A longer row is sampled by its start, which sorts much as it does.
constexpr size_t kMaxSampleBytes = 256;

// Whether nearly all of the newer half lies beyond nearly all of the older. Several writers, each
// with rising keys, do not arrive quite in order.
bool IsRising(std::vector<std::string_view> rows) {
  const auto middle = rows.begin() + std::ssize(rows) / 2;
  const auto tenth = std::ssize(rows) / 20;
  std::nth_element(rows.begin(), middle - 1 - tenth, middle);
  std::nth_element(middle, middle + tenth, rows.end());
  return *(middle - 1 - tenth) < *(middle + tenth);
}

}  // namespace

void LoadMeter::Sample(std::string_view row, uint64_t count) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  // Uneven gaps, or a workload with a period would always be met at the same place.
  next_sample_ = count + 1 + Hash(std::to_string(count)) % (2 * stride_);
  row = row.substr(0, kMaxSampleBytes);
  if (ring_.size() < kSamples) {
    ring_.emplace_back(row);
  } else {
    ring_[std::exchange(oldest_, (oldest_ + 1) % kSamples)] = row;
  }
}

LoadShape LoadMeter::Shape() {
  const std::lock_guard lock(mutex_);
  const uint64_t now = count();
  stride_ = std::max<uint64_t>((now - std::exchange(count_at_shape_, now)) / kSamplesPerShape, 1);
  next_sample_ = std::min(next_sample_.load(), now + stride_);
  if (ring_.size() < kMinSamples) return {};

  std::vector<std::string_view> rows(ring_.begin(), ring_.end());
  std::ranges::rotate(rows, rows.begin() + static_cast<ptrdiff_t>(oldest_));
  if (IsRising(rows)) return {.incurable = HotSpot::Cause::kRisingKeys};

  // The median's row goes to whichever side leaves the halves more even.
  std::ranges::sort(rows);
  const auto [first, end] = std::ranges::equal_range(rows, rows[rows.size() / 2]);
  const auto before = first - rows.begin();
  const auto after = rows.end() - end;
  if (std::max(before, after) < std::ssize(rows) / 10) {
    return {.incurable = HotSpot::Cause::kOneRow};
  }
  return {.median = std::string(before >= after ? *first : *end)};
}

}  // namespace stele
