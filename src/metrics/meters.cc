#include "metrics/meters.h"

namespace stele::metrics {
namespace {

constexpr size_t kSlowRequestsKept = 100;

}  // namespace

void Meters::NoteSlow(SlowRequest request) {
  request.ended_nanos = clock_.WallNanos();
  slow_requests.Add();
  const std::lock_guard lock(mutex_);
  slow_.push_front(std::move(request));
  if (slow_.size() > kSlowRequestsKept) slow_.pop_back();
}

std::vector<SlowRequest> Meters::SlowRequests() const {
  const std::lock_guard lock(mutex_);
  return {slow_.begin(), slow_.end()};
}

std::vector<RunningJob> Meters::RunningJobs() const {
  const std::lock_guard lock(mutex_);
  return {jobs_.begin(), jobs_.end()};
}

Job::Job(Meters* meters, RunningJob job) : meters_(meters) {
  if (meters_ == nullptr) return;
  job.started = meters_->clock().Now();
  const std::lock_guard lock(meters_->mutex_);
  entry_ = meters_->jobs_.insert(meters_->jobs_.end(), job);
}

Job::~Job() {
  if (meters_ == nullptr) return;
  const std::lock_guard lock(meters_->mutex_);
  meters_->jobs_.erase(entry_);
}

void Job::AddWritten(uint64_t bytes) {
  if (meters_ == nullptr) return;
  const std::lock_guard lock(meters_->mutex_);
  entry_->written_bytes += bytes;
}

void Job::End(const Status& outcome) {
  const Code code = outcome.code();
  if (meters_ == nullptr || code == Code::kCancelled || code == Code::kConflict) return;
  WorkMeter& meter = meters_->Of(entry_->work);
  meter.times.Record(meters_->clock().Now() - entry_->started);
  if (outcome.ok()) {
    meter.bytes.Add(entry_->input_bytes);
  } else {
    meter.failures.Add();
  }
}

}  // namespace stele::metrics
