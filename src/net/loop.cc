#include "net/loop.h"

#include <pthread.h>

#include <algorithm>
#include <asio/post.hpp>
#include <utility>

#include "net/connection.h"
#include "net/sockets.h"

namespace stele::net {
namespace {

// How long a server that is stopping waits for its peers to take their replies.
constexpr Duration kStopGrace = std::chrono::seconds(2);

}  // namespace

Loop::Loop(Port& port, size_t index) : port_(port), index_(index) {
  ScheduleSweep();
  thread_ = std::thread([this] {
    this_thread_lane.is_always_bulk = lane() == CoreLane::kBulk;
    pthread_setname_np(pthread_self(), lane() == CoreLane::kBulk ? "stele-bulk" : "stele-network");
    io_.run();
  });
}

void Loop::Adopt(asio::ip::tcp::socket socket) {
  if (Configure(socket)) return;
  if (protocol_.tls != nullptr &&
      port_.connections >= protocol_.max_connections + kSpareHandshakes) {
    return port_.refusals.Add(protocol_.warn, PeerOf(socket.native_handle()),
                              "the port has its limit of connections");
  }
  const auto connection = std::make_shared<Connection>(port_, *this, std::move(socket));
  Keep(connection);
  connection->Start();
}

void Loop::Forget(const std::shared_ptr<Connection>& connection) {
  connections_.erase(connection);
  if (connections_.empty() && close_all_at_ != Instant::max()) sweep_timer_.cancel();
}

void Loop::Stop() {
  asio::post(io_, [this] {
    close_all_at_ = std::min(close_all_at_, std::chrono::steady_clock::now() + kStopGrace);
    for (const auto& connection : Connections()) connection->Stop();
    sweep_timer_.cancel();
  });
}

void Loop::ScheduleSweep() {
  sweep_timer_.expires_after(std::min(protocol_.sweep_period, protocol_.stall_timeout / 4));
  sweep_timer_.async_wait([this](std::error_code /*error*/) {
    const Instant now = std::chrono::steady_clock::now();
    for (const auto& connection : Connections()) connection->Sweep(now, now >= close_all_at_);
    if (index_ == 0) protocol_.sweep();
    if (!connections_.empty() || close_all_at_ == Instant::max()) ScheduleSweep();
  });
}

}  // namespace stele::net
