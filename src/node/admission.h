// Back-pressure: the one point at which a node lets a write in.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/lanes.h"
#include "node/compactor.h"
#include "node/flusher.h"
#include "service/service.h"

namespace stele {

// As memtables fill, writes are delayed more and more, until they come no faster than flushes take
// them away. When they are full, writers wait, and are refused with kOverloaded at their timeout.
// Thread-safe.
class Admission {
 public:
  Admission(MemoryBudget& budget, Flusher& flusher, Compactor& compactor, metrics::Meters* meters)
      : budget_(budget), flusher_(flusher), compactor_(compactor), meters_(meters) {}

  Status Admit(const CallContext& context, uint64_t bytes) {
    budget_.Rebalance();
    const bool at_ease = budget_.unflushed_bytes() < budget_.flush_threshold();
    return at_ease && !MustYieldToScans() && !budget_.IsExhausted()
               ? Status()
               : AdmitUnderPressure(context, bytes);
  }
  // Holds a write back while its tablet has far too many files.
  Status AdmitTo(const CallContext& context, const std::shared_ptr<Tablet>& tablet) {
    return tablet->IsClogged() ? AwaitCompaction(context, tablet) : Status();
  }
  // Before AdmitTo, for a delete of a range. Those that are not yet flushed count too.
  Status AdmitRangeDelete(const CallContext& context, const std::shared_ptr<Tablet>& tablet);
  void OnWritten(const WriteTicket& ticket) {
    // The log can grow while memtables stay small, if something else keeps emptying them.
    const LogPosition end = ticket.log->end();
    const bool log_has_grown =
        end - woken_at_.load(std::memory_order_relaxed) > budget_.flush_threshold();
    if (log_has_grown) woken_at_.store(end, std::memory_order_relaxed);
    if (log_has_grown || ticket.wants_flush ||
        budget_.unflushed_bytes() >= budget_.flush_threshold()) {
      flusher_.Wake();
    }
  }

 private:
  bool MustYieldToScans() const { return budget_.IsCrowded() && this_thread_lane.serves_flood; }
  Status AdmitUnderPressure(const CallContext& context, uint64_t bytes);
  Status LetScansMoveOn(const CallContext& context);
  Status AwaitMemory(Duration timeout);
  Status Delay(const CallContext& context, uint64_t bytes);
  Status AwaitCompaction(const CallContext& context, const std::shared_ptr<Tablet>& tablet);
  Status HelpToCompact(Duration timeout, const std::shared_ptr<Tablet>& tablet);

  MemoryBudget& budget_;
  Flusher& flusher_;
  Compactor& compactor_;
  metrics::Meters* const meters_;
  std::atomic<int64_t> owed_nanos_ = 0;  // Delay that small writes have run up.
  std::atomic<LogPosition> woken_at_ = 0;
};

}  // namespace stele
