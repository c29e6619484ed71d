// Serves the native protocol.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/dial.h"
#include "base/failure_points.h"
#include "rpc/protocol.h"
#include "service/backing.h"
#include "service/peer.h"
#include "service/service.h"

namespace stele::net {
class TlsContext;
}  // namespace stele::net

namespace stele::rpc {

struct ServerOptions {
  std::string host = "127.0.0.1";
  uint16_t port = kDefaultPort;          // 0 picks a free one.
  std::shared_ptr<net::TlsContext> tls;  // Null for plain text.
  size_t network_threads = 1;
  // In a cluster, what this node offers to the others and to clients that route for themselves.
  // The server's DataService is then the routed one. It must outlive the server.
  Peer* peer = nullptr;
  // Without a peer, what the hello names, so that a client never takes another database for this.
  std::string database_id;
  // If set, each client is served by the Backing that this gives for it. It outlives the server.
  Gate* gate = nullptr;

  // For requests in progress and unsent replies. Past it, each connection gets a trickle.
  size_t memory_bytes = size_t{64} << 20;
  Dial max_connections = 4096;
  // Scans that are open between batches. One connection may have half of them.
  Dial max_scans = 512;
  Duration scan_idle_timeout = std::chrono::minutes(5);
  // For a peer that does not greet, finish a frame or take its replies.
  Duration stall_timeout = std::chrono::seconds(60);

  // Told of trouble that no caller is waiting to hear of. Thread-safe.
  std::function<void(std::string_view)> warn = [](std::string_view /*message*/) {};
};

class Server {
 public:
  // Listens and serves on threads of its own. The first three must outlive the server.
  static Result<std::unique_ptr<Server>> Start(DataService& data, AdminService& admin,
                                               FailurePoints& failures,
                                               const ServerOptions& options);
  // Stops taking requests, and waits for the calls that have begun and briefly for their replies
  // to be taken.
  virtual ~Server() = default;

  // "127.0.0.1:7400" or "[::1]:7400", as Connect takes it.
  virtual std::string address() const = 0;
  virtual uint16_t port() const = 0;
};

}  // namespace stele::rpc
