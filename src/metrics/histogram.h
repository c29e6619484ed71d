// How long things took, in fixed buckets.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/clock.h"
#include "metrics/counter.h"

namespace stele::metrics {

// The longest time in each bucket: 1, 2, 5, 10... µs, up to 50 s. One more bucket has no bound.
inline constexpr auto kBucketBounds = [] {
  std::array<Duration, 24> bounds;
  Duration decade = std::chrono::microseconds(1);
  for (size_t i = 0; i < bounds.size(); decade *= 10) {
    for (const int step : {1, 2, 5}) bounds[i++] = step * decade;
  }
  return bounds;
}();
inline constexpr size_t kBuckets = kBucketBounds.size() + 1;

struct Distribution {
  std::array<uint64_t, kBuckets> counts{};
  uint64_t total_nanos = 0;

  uint64_t Size() const;
  // What has been added since it was `earlier`.
  Distribution Since(const Distribution& earlier) const;
  // Takes a bucket's times to be spread evenly, as Prometheus does. Nothing if it is empty.
  std::optional<Duration> Quantile(double share) const;
};

// Thread-safe.
class Histogram {
 public:
  // `weight` is how many this one stands for.
  void Record(Duration time, uint64_t weight = 1);
  void AddTo(Distribution& distribution) const;

 private:
  std::array<Count, kBuckets> counts_;
  Count total_nanos_;
};

}  // namespace stele::metrics
