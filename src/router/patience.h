// When a call tries again, and when it gives up.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "router/routing.h"

namespace stele::router {

// The failure of a row whose tablet has no owner, or has not been looked up.
Status Unserved(std::string_view row);

// One call's time, from when this is made, and what has gone wrong in it. For one thread at a time.
class Patience {
 public:
  Patience(Routing& routing, Duration timeout);

  Instant deadline() const { return start_ + timeout_; }
  Duration left() const { return deadline() - routing_.clock.Now(); }
  // Less than left(), at first: a node that hangs may have lost the tablet meanwhile.
  Duration AttemptTimeout() const;

  void OnFailure(const Status& cause);
  void OnLookup(const Status& outcome) { lookup_error_ = outcome; }
  void OnProgress() { delays_ = 0; }

  // How long to wait before the next look-up and attempt; nothing if it is too late for one.
  // `crowd` is the number of calls that may be waiting likewise.
  std::optional<Duration> NextDelay(size_t crowd = 0);
  // Waits that long, and for the targets to be looked up. If this fails, so has the call.
  Status AwaitNextAttempt(TableId table, std::vector<Target> targets);
  // Whether an attempt that began now would probably be cut off.
  bool IsSpent() const;
  // A passing error with the last cause.
  Status GiveUp() const;

 private:
  Duration margin() const;

  Routing& routing_;
  const Instant start_;
  const Duration timeout_;
  unsigned delays_ = 0;
  Status cause_;
  Status lookup_error_;
};

}  // namespace stele::router
