// Counts every request of one kind, and times a sample of them.
//
// Two readings of the clock cost as much as all the counting, several times over. So a thread times
// a request about every 5 ms, and that one stands for those that it passed over. When requests are
// few, that is all of them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/errors.h"
#include "metrics/histogram.h"
#include "stele/status.h"

namespace stele::metrics {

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
  // One thread's share.
  class alignas(64) Stripe {
   public:
    // Whether the next request goes untimed. If not, Sample starts it.
    bool PassesOver() {
      // Threads that share a stripe may lose a step of this, which only moves a sample.
      const uint32_t count = left_.load(std::memory_order_relaxed);
      if (count != 0) left_.store(count - 1, std::memory_order_relaxed);
      return count != 0;
    }
    // As Add does for a request that succeeded with one row, in fewer instructions.
    void AddLoneRow(uint64_t bytes) {
      lone_rows_.Add();
      bytes_.Add(bytes);
    }

   private:
    friend class RequestMeter;

    Count lone_rows_;  // Each is a request and a row that the next two leave out.
    Count requests_;
    Count rows_;
    Count bytes_;
    std::atomic<uint32_t> left_ = 0;    // To pass over before the next sample.
    std::atomic<uint32_t> stride_ = 1;  // From the last sample to that one.
    std::atomic<Instant> sampled_at_;
    Histogram times_;
  };

  Stripe& own() { return stripes_[OwnStripe()]; }
  bool PassesOver() { return own().PassesOver(); }
  Timing Sample(Instant now);

  void Add(Code code, uint64_t rows, uint64_t bytes) {
    Stripe& stripe = own();
    stripe.requests_.Add();
    stripe.rows_.Add(rows);
    stripe.bytes_.Add(bytes);
    if (code != Code::kOk) [[unlikely]]
      AddError(code);
  }
  // For one that was added before it failed.
  void AddError(Code code) {
    if (const auto index = static_cast<size_t>(code); index < kCodes) errors_[index].Add();
  }
  void AddTime(Duration time, uint64_t weight) { own().times_.Record(time, weight); }

  RequestTotals Read() const;

 private:
  std::array<Stripe, kStripes> stripes_;
  std::array<Count, kCodes> errors_;
};

}  // namespace stele::metrics
