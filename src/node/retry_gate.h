#pragma once

#include "base/clock.h"
#include "stele/status.h"

namespace stele {

// Keeps callers from repeating costly work that has just failed, such as a flush onto a full disk:
// for twice as long as the attempt took, they get its error instead. For one thread at a time.
class RetryGate {
 public:
  Status Check(Instant now) const { return now < reopens_ ? failure_ : Status(); }

  void Record(const Status& outcome, Instant started, Instant now) {
    failure_ = outcome;
    reopens_ = now + 2 * (now - started);
  }

 private:
  Status failure_;
  Instant reopens_;
};

}  // namespace stele
