#include "node/flusher.h"

#include <algorithm>

#include "base/errors.h"

namespace stele {
namespace {

constexpr auto kPauseAfterFailure = std::chrono::seconds(5);
// The log may be this many times as long as the memtables may be big.
constexpr uint64_t kLogToMemtables = 2;
// A smaller flush tells more about the cost of a sync than of a byte.
constexpr uint64_t kMinTimedBytes = uint64_t{1} << 20;

}  // namespace

void Flusher::StartWorker() {
  const std::lock_guard lock(mutex_);
  if (awake_.exchange(true) || workers_ == threads_) return;
  ++workers_;
  tasks_.Post(runtime_.background_executor, [this] { Work(); });
}

void Flusher::Work() {
  awake_ = false;
  const Result<bool> flushed = FlushDue();
  if (!flushed.ok()) runtime_.warn(fmt::format("a flush failed: {}", flushed.status().message()));
  const std::lock_guard lock(mutex_);
  if (flushed.ok() && !*flushed && !awake_) {
    --workers_;
    return;
  }
  tasks_.Post(
      runtime_.background_executor, [this] { Work(); },
      flushed.ok() ? Duration::zero() : kPauseAfterFailure);
}

std::shared_ptr<Tablet> Flusher::Choose() {
  const std::lock_guard choosing(choice_mutex_);
  std::unique_lock lock(mutex_);
  const std::map<const Tablet*, uint64_t> running = running_;
  lock.unlock();
  uint64_t leaving_bytes = 0;
  for (const auto& [tablet, bytes] : running) leaving_bytes += bytes;
  const bool short_of_memory =
      budget_.unflushed_bytes() >= budget_.flush_threshold() + leaving_bytes;

  std::shared_ptr<Tablet> largest;
  uint64_t largest_bytes = 0;
  for (std::shared_ptr<Tablet>& tablet : routes_.Tablets()) {
    const uint64_t bytes = tablet->UnflushedBytes();
    if (bytes <= largest_bytes || running.contains(tablet.get())) continue;
    const std::shared_ptr<LogWriter>& log = tablet->writer().log();
    const LogPosition start = tablet->LogStart();
    const bool holds_log = log != nullptr && start != kNoLogPosition &&
                           log->end() - start > kLogToMemtables * budget_.memtable_limit();
    const bool unfinished = tablet->version()->generations.size() > 1;
    if (short_of_memory || holds_log || unfinished || tablet->writer().WantsFlush()) {
      largest = std::move(tablet);
      largest_bytes = bytes;
    }
  }
  lock.lock();
  if (largest != nullptr) running_[largest.get()] = largest_bytes;
  return largest;
}

Result<bool> Flusher::FlushDue() {
  const std::shared_ptr<Tablet> tablet = Choose();
  if (tablet == nullptr) return false;
  const Instant started = runtime_.clock.Now();
  const Sequence flushed_before = tablet->version()->flushed_sequence;
  Status status = Flush(tablet);
  // Its table has been dropped.
  if (status.code() == Code::kConflict) status = {};

  const std::lock_guard lock(mutex_);
  const Instant now = runtime_.clock.Now();
  const uint64_t bytes = running_.extract(tablet.get()).mapped();
  if (status.ok() && bytes >= kMinTimedBytes) {
    const double sample = static_cast<double>((now - started).count()) / static_cast<double>(bytes);
    nanos_per_byte_ = (nanos_per_byte_ + sample) / 2;
  }
  gate_.Record(status, started, now);
  finished_.notify_all();
  STELE_RETURN_IF_ERROR(status);
  return tablet->version()->flushed_sequence != flushed_before;
}

Status Flusher::Flush(const std::shared_ptr<Tablet>& tablet) {
  STELE_RETURN_IF_ERROR(tablet->Flush());
  budget_.Rebalance();
  finished_.notify_all();
  on_flushed_(tablet);
  return {};
}

Result<bool> Flusher::Help(Duration limit) {
  std::unique_lock lock(mutex_);
  if (!running_.empty()) {
    if (budget_.IsExhausted()) finished_.wait_for(lock, limit);
    return true;
  }
  STELE_RETURN_IF_ERROR(gate_.Check(runtime_.clock.Now()));
  lock.unlock();
  return FlushDue();
}

Status Flusher::Settle() {
  while (true) {
    STELE_ASSIGN_OR_RETURN(const bool flushed, FlushDue());
    if (flushed) continue;
    std::unique_lock lock(mutex_);
    if (running_.empty()) return {};
    finished_.wait(lock, [this] { return running_.empty(); });
  }
}

}  // namespace stele
