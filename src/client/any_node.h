// Runs administrative calls on whichever node of a cluster can.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "client/peer_pool.h"

namespace stele {

// Thread-safe. It keeps to one node until that fails, and then tries the others that `peers` knows.
class AnyNode {
 public:
  // `peers` must outlive it. REQUIRES: `addresses` are not none.
  AnyNode(PeerPool& peers, const std::vector<std::string>& addresses, uint64_t seed);

  // As Channel::Run. A call that may have been applied is repeated only if that is harmless.
  Status Run(rpc::Call& call);
  // The same, and returns the node that it tried last.
  std::shared_ptr<RemotePeer> RunAndKeep(rpc::Call& call);

 private:
  std::shared_ptr<RemotePeer> Current();
  // Returns how many nodes there are to try.
  size_t MoveOnFrom(const std::shared_ptr<RemotePeer>& failed);

  PeerPool& peers_;
  const uint64_t seed_;
  std::vector<std::shared_ptr<RemotePeer>> given_;  // Held, so that the pool never forgets them.
  std::mutex mutex_;
  std::shared_ptr<RemotePeer> current_;
};

}  // namespace stele
