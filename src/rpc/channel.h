// A client's connection, which comes back by itself, and the calls that share it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "net/address.h"
#include "rpc/call.h"
#include "rpc/cluster_pin.h"
#include "rpc/credentials.h"

namespace stele::rpc {

// Thread-safe. A node of a cluster that owes replies, and sends not even a pulse for a second and a
// half, is taken to have lost the connection.
class Channel {
 public:
  // Tries each address once. `client` is the id in this client's write tokens. Each call is retried
  // within its timeout where that is safe.
  static Result<std::unique_ptr<Channel>> Open(std::vector<net::Address> addresses, uint64_t client,
                                               Duration timeout, Credentials credentials = {});
  // For a node's own tablets. It connects when there is a call, and sends each call only once.
  static Result<std::unique_ptr<Channel>> ToNode(net::Address address,
                                                 std::shared_ptr<ClusterPin> pin,
                                                 Credentials credentials = {});
  // One from Open waits for the calls from Start, except those of scans. The rest are cancelled.
  virtual ~Channel() = default;

  // Returns call.status when the call has ended.
  virtual Status Run(Call& call) = 0;
  // Never waits. `done` is called once, on any thread, and must not block, throw or use the
  // channel.
  virtual void Start(Call call, std::function<void(Call&)> done) = 0;
  // Returns whether few enough calls from Start are in progress, having waited for that if it may.
  virtual bool AwaitRoom(bool may_block) = 0;

  // Whether the server that it last greeted is a node of a cluster.
  virtual bool reached_cluster() const = 0;
};

}  // namespace stele::rpc
