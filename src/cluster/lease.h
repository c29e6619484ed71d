// A node's right to serve its tablets, by its own clock.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>

#include "base/clock.h"
#include "stele/status.h"

namespace stele {

// It can lapse and be renewed, for as long as the master has not evicted the node. Once it has
// ended, the node can only join again. Thread-safe.
class Lease {
 public:
  // It was asked for at `sent`. `on_end` is called once, with no lock held, and must not wait.
  Lease(Clock& clock, Duration length, std::string catalog_url, Instant sent,
        std::function<void()> on_end)
      : clock_(clock),
        length_(length),
        catalog_url_(std::move(catalog_url)),
        on_end_(std::move(on_end)) {
    Renew(sent);
  }

  // kUnavailable, with the reason, unless it holds now. Cheap.
  Status Check() const { return clock_.Now() < until_.load() ? Status() : WhyNot(); }
  // For a renewal that was sent at `sent`, and has been committed.
  void Renew(Instant sent);
  void NoteFailedRenewal(const Status& failure);

  // `reason` follows "this node".
  void End(std::string_view reason);
  bool ended() const { return ended_; }
  // kUnavailable once it has ended.
  Status CheckNotEnded() const { return ended_ ? WhyNot() : Status(); }
  // Returns false, at once, if it ends.
  bool Pause(Duration duration) const;

 private:
  Status WhyNot() const;

  Clock& clock_;
  const Duration length_;
  const std::string catalog_url_;
  const std::function<void()> on_end_;
  std::atomic<Instant> until_{Instant::min()};
  std::atomic<bool> ended_ = false;

  mutable std::mutex mutex_;
  mutable std::condition_variable has_ended_;
  std::string reason_;  // For its end, or for the failure of the last renewal.
};

}  // namespace stele
