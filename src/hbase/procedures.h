// Changes that may take longer than a client waits for one call.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "base/executor.h"
#include "hbasemodel/nonces.h"
#include "hbasemodel/outcome.h"

namespace stele::hbase {

// Thread-safe. Destroying it waits for the work that has begun, and drops the rest.
class Procedures {
 public:
  // The id of all work that succeeded before its call returned, so that any node can vouch for it.
  static constexpr uint64_t kDone = 1;

  // Starts `work`, unless work with that nonce is running or has succeeded here, and waits for it.
  // Returns its failure, or sets `id`: to kDone, or after `patience` to one to ask about.
  Outcome Run(Nonce nonce, Duration patience, std::function<Outcome()> work, uint64_t& id);
  // Nothing while it runs.
  std::optional<Outcome> OutcomeOf(uint64_t id);

 private:
  static constexpr size_t kThreads = 8;
  static constexpr size_t kMaxUnfinished = 4096;
  static constexpr size_t kFinishedKept = 4096;

  struct Procedure {
    uint64_t id = 0;
    Nonce nonce;
    std::optional<Outcome> outcome;
  };

  void Finish(const std::shared_ptr<Procedure>& procedure, Outcome outcome);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<uint64_t, std::shared_ptr<Procedure>> by_id_;
  std::map<Nonce, std::shared_ptr<Procedure>> by_nonce_;
  std::deque<std::shared_ptr<Procedure>> finished_;  // The oldest first.
  ThreadPool pool_{"stele-procedure", kThreads};
  TaskScope tasks_;
};

}  // namespace stele::hbase
