// Decides which tablets to flush, and flushes them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "base/runtime.h"
#include "node/memory_budget.h"
#include "node/retry_gate.h"
#include "node/routes.h"

namespace stele {

// A flush is due when a tablet's memtable is full, when memtables together are (the largest goes),
// and when an old write keeps much of the log from being freed. Thread-safe.
class Flusher {
 public:
  using OnFlushed = std::function<void(const std::shared_ptr<Tablet>&)>;

  Flusher(const Runtime& runtime, const RouteTable& routes, MemoryBudget& budget, size_t threads,
          OnFlushed on_flushed)
      : runtime_(runtime),
        routes_(routes),
        budget_(budget),
        threads_(threads),
        on_flushed_(std::move(on_flushed)) {}

  // Has the background look for due flushes. Cheap.
  void Wake() {
    if (!awake_.load(std::memory_order_relaxed)) StartWorker();
  }
  // Whether or not it is due.
  Status Flush(const std::shared_ptr<Tablet>& tablet);
  // For a writer that is out of memory: waits for a running flush, but no longer than `limit`, or
  // else makes one. Returns whether there was one.
  Result<bool> Help(Duration limit);
  // Returns when none is due or running.
  Status Settle();
  // Ends the background work.
  void Close() { tasks_.Close(); }

  // How long the recent flushes took for each byte of memtable.
  double nanos_per_byte() const { return nanos_per_byte_.load(std::memory_order_relaxed); }

 private:
  void StartWorker();
  void Work();
  // Returns whether a flush was due and did something.
  Result<bool> FlushDue();
  // Marks the tablet that it returns, if any, as running.
  std::shared_ptr<Tablet> Choose();

  const Runtime& runtime_;
  const RouteTable& routes_;
  MemoryBudget& budget_;
  const size_t threads_;
  const OnFlushed on_flushed_;

  std::atomic<bool> awake_ = false;  // Some worker will look again.
  std::atomic<double> nanos_per_byte_ = 2;
  std::mutex choice_mutex_;
  std::mutex mutex_;
  std::condition_variable finished_;
  size_t workers_ = 0;
  std::map<const Tablet*, uint64_t> running_;  // With the bytes that each will free.
  RetryGate gate_;
  TaskScope tasks_;
};

}  // namespace stele
