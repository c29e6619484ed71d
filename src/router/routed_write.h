// A write goes in rounds (call_in_rounds.h).
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "router/routing.h"
#include "router/running.h"

namespace stele::router {

// The writes of one router. Thread-safe. Destroying it ends those in progress, and calls them back.
class Writes {
 public:
  Writes(Routing& routing, uint64_t client) : routing_(routing), client_(client) {}

  // As DataService's.
  Result<WriteReply> Write(const CallContext& context, WriteRequest request);
  Status Start(const CallContext& context, WriteRequest request, DataService::WriteCallback done);

 private:
  class Rounds;

  // Checks the request and gives it a token. Returns the node that has all its rows, or null.
  Result<std::shared_ptr<Peer>> Prepare(WriteRequest& request);

  Routing& routing_;
  const uint64_t client_;
  std::atomic<uint64_t> serials_ = 0;
  std::atomic<size_t> resending_ = 0;  // The writes that have had to wait.
  Running running_;
};

}  // namespace stele::router
