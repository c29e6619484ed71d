// The nodes of a cluster, over the native protocol.
#pragma once

#include <memory>
#include <string>

#include "service/peer.h"

namespace stele {

class RemoteNetwork : public Network {
 public:
  // From now on, `address` is reached by calling `self`, which must outlive those calls. A node
  // says so before it joins, and spares its own rows the trip through a socket.
  virtual void SetLocal(const std::string& address, Peer& self) = 0;
};

// It keeps a connection to each address in use. A node that owes replies and is silent for a second
// and a half is unreachable, and so is one of another cluster than the local node, or with none
// than the first that was reached. No peer may outlive the network.
std::unique_ptr<RemoteNetwork> NewRemoteNetwork();

}  // namespace stele
