#include "tablet/load_meter.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/hash.h"

namespace stele {
namespace {

constexpr size_t kSamples = 256;
constexpr size_t kMinSamples = 64;
// So the samples span the last few calls of Shape.
constexpr uint64_t kSamplesPerPace = 48;
// A longer row is sampled by its start, which sorts much as it does.
constexpr size_t kMaxSampleBytes = 1024;
// How many samples on one side of a cut show whether the requests are sweeping across it.
constexpr size_t kNeighbours = 8;

struct Sampled {
  std::string_view row;
  size_t time = 0;  // 0 for the oldest.
};

// A cut is the index of the first sample on its right. These are the cuts that leave a tenth of
// the older samples on each side, and of the newer ones too. Rising or falling keys allow none.
std::vector<size_t> LastingCuts(const std::vector<Sampled>& sorted) {
  const size_t older = sorted.size() / 2;
  const size_t newer = sorted.size() - older;
  std::vector<size_t> cuts;
  size_t older_left = 0;
  for (size_t cut = 1; cut < sorted.size(); ++cut) {
    older_left += sorted[cut - 1].time < older ? 1 : 0;
    const size_t newer_left = cut - older_left;
    if (sorted[cut - 1].row != sorted[cut].row &&
        std::min({older_left, older - older_left, newer_left, newer - newer_left}) >= older / 10) {
      cuts.push_back(cut);
    }
  }
  return cuts;
}

// Whether the rows on a side of the cut were all asked for at about one time.
bool IsBeingSwept(const std::vector<Sampled>& sorted, size_t cut) {
  const auto is_brief = [&](size_t first) {
    const auto [earliest, latest] =
        std::ranges::minmax(std::span(sorted).subspan(first, kNeighbours), {}, &Sampled::time);
    return latest.time - earliest.time < sorted.size() / 3;
  };
  return (cut >= kNeighbours && is_brief(cut - kNeighbours)) ||
         (cut + kNeighbours <= sorted.size() && is_brief(cut));
}

// The shortest row that comes after the cut's left side, and not after its right.
std::string_view RowAt(const std::vector<Sampled>& sorted, size_t cut) {
  const std::string_view right = sorted[cut].row;
  return right.substr(0, std::ranges::mismatch(sorted[cut - 1].row, right).in2 - right.begin() + 1);
}

LoadShape ShapeOf(std::vector<Sampled> samples) {
  // One row's samples are shuffled, or they would look like a sweep.
  std::ranges::sort(samples, {}, [](const Sampled& sample) {
    return std::pair(sample.row, sample.time * 0x9e3779b97f4a7c15U);
  });
  const size_t count = samples.size();
  const std::vector<size_t> cuts = LastingCuts(samples);
  if (cuts.empty()) {
    const auto same = std::ranges::count(samples, samples[count / 2].row, &Sampled::row);
    return {.incurable = static_cast<size_t>(same) > count / 2 ? HotSpot::Cause::kOneRow
                                                               : HotSpot::Cause::kRisingKeys};
  }
  const auto larger_side = [count](size_t cut) { return std::max(cut, count - cut); };
  size_t best = std::ranges::min(cuts, {}, larger_side);
  // There are several series of rising keys, and the median is in one. That would soon be all on
  // one side of it again, so cut between two series, where the rows have least in common.
  if (IsBeingSwept(samples, best)) {
    best = std::ranges::min(cuts, {}, [&](size_t cut) {
      return std::pair(RowAt(samples, cut).size(), larger_side(cut));
    });
  }
  return {.median = std::string(RowAt(samples, best))};
}

}  // namespace

void LoadMeter::Sample(std::string_view row, uint64_t count) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  ++samples_since_pace_;
  ++untaken_samples_;
  // The rate has leapt, or Shape is no longer being called.
  if (samples_since_pace_ > kSamplesPerPace && samples_since_pace_ % 16 == 0) stride_ *= 2;
  // Uneven gaps, or a workload with a period would always be met at the same place.
  next_sample_ = count + 1 + Hash(std::to_string(count)) % (2 * stride_);
  row = std::max<std::string_view>(row, first_row_).substr(0, kMaxSampleBytes);
  if (ring_.size() < kSamples) {
    ring_.emplace_back(row);
  } else {
    ring_[std::exchange(oldest_, (oldest_ + 1) % kSamples)] = row;
  }
}

void LoadMeter::Pace() {
  const uint64_t now = count();
  // On the first call there is no telling how long the count took to make.
  const uint64_t since = now - std::exchange(count_at_pace_, now).value_or(now);
  stride_ = std::max<uint64_t>(since / kSamplesPerPace, 1);
  samples_since_pace_ = 0;
  next_sample_ = std::min(next_sample_.load(), now + stride_);
}

uint64_t LoadMeter::TakeCount() {
  const std::lock_guard lock(mutex_);
  const uint64_t now = count();
  return now - std::exchange(count_taken_, now);
}

std::vector<std::string> LoadMeter::TakeSample() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(is_shaped_, false)) Pace();
  const size_t fresh = std::min(std::exchange(untaken_samples_, 0), ring_.size());
  std::vector<std::string> sample(std::min<size_t>(fresh, kSamplesPerPace));
  for (size_t i = 0; i < sample.size(); ++i) {
    const size_t age = i * fresh / sample.size();
    sample[i] = ring_[(oldest_ + ring_.size() - 1 - age) % ring_.size()];
  }
  return sample;
}

LoadShape LoadMeter::Shape() {
  const std::lock_guard lock(mutex_);
  Pace();
  is_shaped_ = true;
  if (ring_.size() < kMinSamples) return {};

  std::vector<Sampled> samples(ring_.size());
  for (size_t i = 0; i < samples.size(); ++i) samples[i] = {ring_[(oldest_ + i) % ring_.size()], i};
  return ShapeOf(std::move(samples));
}

}  // namespace stele
