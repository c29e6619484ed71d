// Connections to HBase's Thrift 1 gateway.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "net/address.h"
#include "stele/status.h"
#include "thriftapi/Hbase.h"

namespace stele::importer {

struct GatewayAddress {
  net::Address address;
  bool framed = false;
  bool compact = false;
};

// Fails within seconds, and says why, unless a Thrift service there speaks this transport and
// protocol.
Status Greet(const GatewayAddress& where);

// Connects when it needs to. For one thread at a time.
class Gateway {
 public:
  using Client = thriftapi::HbaseClient;

  Gateway(GatewayAddress where, std::chrono::milliseconds timeout)
      : where_(std::move(where)), timeout_(timeout) {}

  // Runs `calls`, which may throw what the client does. After a failure that may pass, it runs them
  // again on a new connection, until the timeout has gone by without Progressed.
  // kUnimplemented: the service lacks a method.
  Status Run(const std::function<void(Client&)>& calls);
  // For `calls` that keep what they have done so far.
  void Progressed() { failures_ = 0; }
  // Tries once to close it. If that fails, it expires.
  void Abandon(int32_t scanner);

  // Changes with each connection. A scanner must not be used on another than its own, not even to
  // close it: a gateway that has restarted gives its id to someone else.
  uint64_t connection() const { return connections_; }

 private:
  void Disconnect();

  const GatewayAddress where_;
  const std::chrono::milliseconds timeout_;
  std::unique_ptr<Client> client_;
  uint64_t connections_ = 0;
  unsigned failures_ = 0;
};

}  // namespace stele::importer
