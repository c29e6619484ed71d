// The steps of transactions go in rounds, as writes do (call_in_rounds.h).
#pragma once

#include <atomic>

#include "router/routing.h"
#include "router/running.h"

namespace stele::router {

// The steps of one router. Thread-safe. Destroying it ends those in progress, and calls them back.
class Steps {
 public:
  explicit Steps(Routing& routing) : routing_(routing) {}

  // As DataService's. Unless a step goes whole to one node, its failures are in the outcomes.
  Result<TxnReply> Transact(const CallContext& context, const TxnRequest& request);
  Status Start(const CallContext& context, const TxnRequest& request,
               DataService::TxnCallback done);

 private:
  class Rounds;

  Routing& routing_;
  std::atomic<size_t> resending_ = 0;  // The steps that have had to wait.
  Running running_;
};

}  // namespace stele::router
