#pragma once

#include <random>
#include <thread>

#include "base/back_off.h"
#include "stele/status.h"

namespace stele {

inline Code CodeOf(const Status& status) { return status.code(); }
template <typename T>
Code CodeOf(const Result<T>& result) {
  return result.status().code();
}

// Calls `attempt` until it returns anything but kUnavailable, or `patience` is used up.
template <typename Attempt>
auto Retry(Duration patience, Attempt attempt) {
  const Instant start = std::chrono::steady_clock::now();
  std::minstd_rand random(start.time_since_epoch().count());
  for (unsigned failures = 0;; ++failures) {
    auto outcome = attempt();
    if (CodeOf(outcome) != Code::kUnavailable) return outcome;
    const Instant again = std::chrono::steady_clock::now() + BackOff(failures, random);
    if (again - start > patience) return outcome;
    std::this_thread::sleep_until(again);
  }
}

}  // namespace stele
