#include "cluster/lease.h"

#include "base/errors.h"

namespace stele {

void Lease::Renew(Instant sent) {
  const std::lock_guard lock(mutex_);
  if (ended_) return;
  // The master's clock may run a little faster than this one.
  until_ = sent + length_ * 95 / 100;
  reason_.clear();
}

void Lease::NoteFailedRenewal(const Status& failure) {
  const std::lock_guard lock(mutex_);
  if (!ended_) reason_ = failure.message();
}

void Lease::End(std::string_view reason) {
  {
    const std::lock_guard lock(mutex_);
    if (ended_) return;
    until_ = Instant::min();
    reason_ = reason;
    ended_ = true;
    has_ended_.notify_all();
  }
  on_end_();
}

bool Lease::Pause(Duration duration) const {
  std::unique_lock lock(mutex_);
  return !has_ended_.wait_for(lock, duration, [this] { return ended(); });
}

Status Lease::WhyNot() const {
  const std::lock_guard lock(mutex_);
  if (ended_) return Fail(Code::kUnavailable, "this node {}", reason_);
  return Fail(Code::kUnavailable, "this node has not renewed its lease in the catalog at {}{}{}",
              catalog_url_, reason_.empty() ? "" : ": ", reason_);
}

}  // namespace stele
