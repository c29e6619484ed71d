// Keeps the writes that a client left on a lost connection from running after its later ones.
//
// Such a write may still sit in the old socket, or wait for a worker. A tablet's receipts keep it
// from applying twice; this keeps one that its client has given up on from undoing what came next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "stele/status.h"

namespace stele::rpc {

// Lets the writes of one client run from only one connection at a time, and never from an older
// one again. Thread-safe.
class WriteGate {
 public:
  // If this succeeds, call Leave when the write has ended. Otherwise kUnavailable.
  Status Enter(uint64_t connection);
  void Leave();

 private:
  std::mutex mutex_;
  uint64_t connection_ = 0;
  size_t running_ = 0;
};

// Thread-safe, and must outlive the gates that it hands out.
class WriteGates {
 public:
  // Connections that name the same client share a gate, unless that client is 0.
  std::shared_ptr<WriteGate> For(uint64_t client);

 private:
  std::mutex mutex_;
  std::unordered_map<uint64_t, std::weak_ptr<WriteGate>> gates_;
};

}  // namespace stele::rpc
