// Counts every request of one kind, and times a sample of them.
//
// Two readings of the clock cost as much as all the counting, several times over. So a thread times
// a request about every 5 ms, and that one stands for those that it passed over. When requests are
// few, that is all of them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "metrics/histogram.h"
#include "stele/status.h"

namespace stele::metrics {

inline constexpr size_t kCodes = static_cast<size_t>(Code::kWouldBlock) + 1;

struct RequestTotals {
  uint64_t requests = 0;
  uint64_t rows = 0;
  uint64_t bytes = 0;
  std::array<uint64_t, kCodes> errors{};  // By code.
  Distribution times;
};

struct Timing {
  Instant start;
  uint64_t weight = 0;  // How many requests it stands for. 0: it is not being timed.
};

// Thread-safe.
class RequestMeter {
 public:
  // Whether the next request goes untimed. If not, Sample starts it.
  bool PassesOver() {
    // Threads that share a stripe may lose a step of this, which only moves a sample.
    std::atomic<uint32_t>& left = stripes_[OwnStripe()].left;
    const uint32_t count = left.load(std::memory_order_relaxed);
    if (count != 0) left.store(count - 1, std::memory_order_relaxed);
    return count != 0;
  }
  Timing Sample(Instant now);

  void Add(Code code, uint64_t rows, uint64_t bytes) {
    Stripe& stripe = stripes_[OwnStripe()];
    stripe.requests.Add();
    stripe.rows.Add(rows);
    stripe.bytes.Add(bytes);
    if (code != Code::kOk) [[unlikely]]
      AddError(code);
  }
  // For one that was added before it failed.
  void AddError(Code code) { errors_[static_cast<size_t>(code) % kCodes].Add(); }
  void AddTime(Duration time, uint64_t weight) { stripes_[OwnStripe()].times.Record(time, weight); }

  RequestTotals Read() const;

 private:
  struct alignas(64) Stripe {
    Count requests;
    Count rows;
    Count bytes;
    std::atomic<uint32_t> left = 0;    // To pass over before the next sample.
    std::atomic<uint32_t> stride = 1;  // From the last sample to that one.
    std::atomic<Instant> sampled_at;
    Histogram times;
  };

  std::array<Stripe, kStripes> stripes_;
  std::array<Count, kCodes> errors_;
};

}  // namespace stele::metrics
