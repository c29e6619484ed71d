#include "cluster/loop.h"

#include "base/errors.h"

namespace stele {
namespace {

constexpr Duration kWarningPeriod = std::chrono::seconds(30);

}  // namespace

void Loop::Start(Duration period, Duration retry) {
  thread_ = std::thread([this, period, retry] { Run(period, retry); });
}

void Loop::Run(Duration period, Duration retry) {
  Instant quiet_until;
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    woken_ = false;
    lock.unlock();
    const Status status = pass_();
    lock.lock();
    if (!status.ok() && !stopped_ && runtime_.clock.Now() >= quiet_until) {
      quiet_until = runtime_.clock.Now() + kWarningPeriod;
      lock.unlock();
      runtime_.warn(status.WithContext(failure_).message());
      lock.lock();
    }
    changed_.wait_for(lock, status.ok() ? period : retry, [this] { return woken_ || stopped_; });
  }
}

void Loop::Wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  changed_.notify_one();
}

void Loop::Join() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  changed_.notify_one();
  lock.unlock();
  if (thread_.joinable()) thread_.join();
}

}  // namespace stele
