#include "node/admission.h"

#include <algorithm>
#include <thread>

#include "base/errors.h"
#include "metrics/meters.h"

namespace stele {
namespace {

using metrics::Timed;
using metrics::Work;

// The shares of the memtables' limit at which delays start. Bulk writes yield to the others.
constexpr double kDelayFrom = 0.8;
constexpr double kDelayBulkFrom = 0.75;
constexpr Duration kShortestDelay = std::chrono::microseconds(500);
constexpr Duration kLongestDelay = std::chrono::milliseconds(100);
constexpr Duration kLongestWaitForScans = std::chrono::seconds(1);
// Memory that a scan lets go of is announced by nobody, so a writer looks this often.
constexpr Duration kPollPeriod = std::chrono::milliseconds(5);

// A thread that waits does so in real time, whatever clock the engine has.
class Deadline {
 public:
  explicit Deadline(Duration timeout) : end_(std::chrono::steady_clock::now() + timeout) {}
  Duration left() const { return end_ - std::chrono::steady_clock::now(); }
  bool HasPassed() const { return left() <= Duration::zero(); }

 private:
  Instant end_;
};

}  // namespace

Status Admission::AdmitUnderPressure(const CallContext& context, uint64_t bytes) {
  flusher_.Wake();
  if (MustYieldToScans()) STELE_RETURN_IF_ERROR(LetScansMoveOn(context));
  if (!budget_.IsExhausted()) return Delay(context, bytes);
  if (!context.may_block) return WouldBlock();
  return Timed(meters_, Work::kMemoryStall, [&] { return AwaitMemory(context.timeout); });
}

// A flood is not to take the cache from others. But a scan may have been abandoned, so this wait is
// short, and ends in no error.
Status Admission::LetScansMoveOn(const CallContext& context) {
  if (!context.may_block) return WouldBlock();
  return Timed(meters_, Work::kMemoryStall, [&] {
    const Deadline deadline(std::min(kLongestWaitForScans, context.timeout / 2));
    while (budget_.IsCrowded() && !deadline.HasPassed()) std::this_thread::sleep_for(kPollPeriod);
    return Status();
  });
}

Status Admission::AwaitMemory(Duration timeout) {
  for (const Deadline deadline(timeout); budget_.IsExhausted();) {
    if (deadline.HasPassed()) {
      return Fail(Code::kOverloaded, "no memory came free for a write: {}",
                  budget_.unflushed_bytes() >= budget_.memtable_limit()
                      ? "flushes are not keeping up"
                      : "open scans are holding it");
    }
    const Result<bool> helped = flusher_.Help(deadline.left());
    if (!helped.ok()) return helped.status().WithContext("memory is full and a flush failed");
    if (!*helped) std::this_thread::sleep_for(kPollPeriod);
  }
  return {};
}

Status Admission::Delay(const CallContext& context, uint64_t bytes) {
  const double from = context.priority == Priority::kBulk ? kDelayBulkFrom : kDelayFrom;
  const double fullness = static_cast<double>(budget_.unflushed_bytes()) /
                          static_cast<double>(budget_.memtable_limit());
  if (fullness <= from) return {};
  // From nothing up to twice the time that flushing these bytes will take.
  const double nanos =
      static_cast<double>(bytes) * flusher_.nanos_per_byte() * 2 * (fullness - from) / (1 - from);
  const Duration owed(owed_nanos_ += static_cast<int64_t>(nanos));
  if (owed < kShortestDelay) return {};
  if (!context.may_block) return WouldBlock();
  const Duration delay =
      std::min({Duration(owed_nanos_.exchange(0)), kLongestDelay, context.timeout});
  std::this_thread::sleep_for(delay);
  if (meters_ != nullptr) meters_->Of(Work::kDelay).times.Record(delay);
  return {};
}

Status Admission::AdmitRangeDelete(const CallContext& context,
                                   const std::shared_ptr<Tablet>& tablet) {
  if (tablet->version()->RangeDeletesWeight() < kCloggedRangeDeletes) return {};
  if (!context.may_block) return WouldBlock();
  return flusher_.Flush(tablet).WithContext("the tablet has too many deletes and a flush failed");
}

Status Admission::AwaitCompaction(const CallContext& context,
                                  const std::shared_ptr<Tablet>& tablet) {
  if (!context.may_block) return WouldBlock();
  return Timed(meters_, Work::kFilesStall, [&] { return HelpToCompact(context.timeout, tablet); });
}

Status Admission::HelpToCompact(Duration timeout, const std::shared_ptr<Tablet>& tablet) {
  for (const Deadline deadline(timeout); tablet->IsClogged();) {
    if (deadline.HasPassed()) {
      return Fail(Code::kOverloaded, "compactions of tablet {} are not keeping up", tablet->id());
    }
    const Result<bool> helped = compactor_.Help(tablet, deadline.left());
    if (!helped.ok()) {
      return helped.status().WithContext("the tablet has too many files and a compaction failed");
    }
    if (!*helped) break;
  }
  return {};
}

}  // namespace stele
