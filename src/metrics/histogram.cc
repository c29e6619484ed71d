#include "metrics/histogram.h"

#include <algorithm>
#include <numeric>

namespace stele::metrics {

uint64_t Distribution::Size() const { return std::reduce(counts.begin(), counts.end()); }

Distribution Distribution::Since(const Distribution& earlier) const {
  Distribution added{.total_nanos = total_nanos - earlier.total_nanos};
  std::ranges::transform(counts, earlier.counts, added.counts.begin(), std::minus());
  return added;
}

std::optional<Duration> Distribution::Quantile(double share) const {
  if (Size() == 0) return std::nullopt;
  double rank = share * static_cast<double>(Size());
  Duration from{};
  for (size_t i = 0; i < kBucketBounds.size(); from = kBucketBounds[i++]) {
    const auto count = static_cast<double>(counts[i]);
    if (count > 0 && rank <= count) {
      return from + std::chrono::round<Duration>((kBucketBounds[i] - from) * (rank / count));
    }
    rank -= count;
  }
  return from;
}

void Histogram::Record(Duration time, uint64_t weight) {
  counts_[std::ranges::lower_bound(kBucketBounds, time) - kBucketBounds.begin()].Add(weight);
  total_nanos_.Add(static_cast<uint64_t>(time.count()) * weight);
}

void Histogram::AddTo(Distribution& distribution) const {
  for (size_t i = 0; i < kBuckets; ++i) distribution.counts[i] += counts_[i].value();
  distribution.total_nanos += total_nanos_.value();
}

}  // namespace stele::metrics
