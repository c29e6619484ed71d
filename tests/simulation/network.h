// Stands for src/rpc: carries calls to the hosts' members.
#pragma once

#include <functional>
#include <memory>

#include "simulation/host.h"

namespace stele::sim {

std::unique_ptr<Network> ConnectNetwork(World& world, const Endpoint& from);

// One attempt to get what `serve` returns for the host's Server, a Status or a Result. It must own
// all that it uses, since it may run after this has returned.
template <typename Serve>
auto AskHost(const Endpoint& from, Host& host, Duration timeout, const Serve& serve) {
  using Reply = std::invoke_result_t<Serve, Server&>;
  const auto reply = std::make_shared<Reply>(NoReply());
  const auto handle = [reply, serve](Server& server) {
    *reply = serve(server);
    return true;
  };
  const auto deliver = [&host, handle](const auto& call) { host.Accept(call, handle); };
  const Status status = std::make_shared<Call>(from, host.endpoint)->Make(timeout, deliver);
  return status.ok() ? Reply(std::move(*reply)) : Reply(status);
}

}  // namespace stele::sim
