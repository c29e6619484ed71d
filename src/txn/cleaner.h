// Finishes committed transactions after their callers have gone: it applies their other intents,
// and then has their records forgotten. What it fails to do is left to the nodes' sweepers.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "base/executor.h"
#include "service/service.h"
#include "service/txn_request.h"

namespace stele::txn {

// Clean-up is a courtesy, so nobody waits longer than this for a step of it.
inline constexpr std::chrono::seconds kCleanUpTimeout{5};

// Thread-safe.
class Cleaner {
 public:
  Cleaner(DataService& data, Executor& executor) : data_(data), executor_(executor) {}
  // Waits for the work in hand.
  ~Cleaner();

  // `rows` still hold the transaction's intents. Waits while much is in progress.
  void Add(const TxnRef& txn, std::vector<RowName> rows);
  // Applies now those of the intents that are in `rows`. A range that was stamped before that would
  // seem to have been written since.
  void Hasten(TableId table, const KeyRange& rows);

 private:
  using Resolving = std::list<std::shared_ptr<const TxnRequest>>;

  void OnResolved(Resolving::iterator resolve, bool succeeded);
  void Forget();

  DataService& data_;
  Executor& executor_;
  const CallContext context_{.timeout = kCleanUpTimeout};

  std::mutex mutex_;
  std::condition_variable shrunk_;
  Resolving resolving_;
  size_t load_ = 0;               // Of resolving_.
  std::vector<TxnRef> resolved_;  // If there are any, a Forget is due.
  TaskScope tasks_;
};

}  // namespace stele::txn
