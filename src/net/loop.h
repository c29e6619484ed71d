// The threads of a listener. Asio is slow to compile: keep this out of other layers.
#pragma once

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/steady_timer.hpp>
#include <atomic>
#include <memory>
#include <thread>
#include <unordered_set>
#include <vector>

#include "base/executor.h"
#include "base/lanes.h"
#include "net/listener.h"
#include "net/refusal_log.h"

namespace stele::net {

class Connection;
class Loop;

// What all the threads of a listener share.
struct Port {
  Protocol protocol;
  RefusalLog refusals;
  std::atomic<size_t> connections = 0;
  UnderWay transit;  // Connections between two loops, neither of which may end meanwhile.
  // In pairs, express then bulk. A connection moves only within its pair.
  std::vector<std::unique_ptr<Loop>> loops;
};

// One network thread, and the connections dealt to it. Only that thread touches them.
class Loop {
 public:
  Loop(Port& port, size_t index);

  asio::io_context& io() { return io_; }
  size_t index() const { return index_; }
  CoreLane lane() const { return index_ % kLanes == 0 ? CoreLane::kExpress : CoreLane::kBulk; }
  Loop& twin() const { return *port_.loops[index_ ^ 1]; }

  void Adopt(asio::ip::tcp::socket socket);
  void Keep(const std::shared_ptr<Connection>& connection) { connections_.insert(connection); }
  void Forget(const std::shared_ptr<Connection>& connection);
  // Thread-safe.
  void Stop();
  // Returns when its connections have ended. REQUIRES: Stop.
  void Join() { thread_.join(); }

 private:
  void ScheduleSweep();
  std::vector<std::shared_ptr<Connection>> Connections() const {
    return {connections_.begin(), connections_.end()};
  }

  Port& port_;
  const Protocol& protocol_ = port_.protocol;
  const size_t index_;
  asio::io_context io_{1};
  asio::steady_timer sweep_timer_{io_};  // Pending until the loop may end.
  std::unordered_set<std::shared_ptr<Connection>> connections_;
  Instant close_all_at_ = Instant::max();
  std::thread thread_;
};

}  // namespace stele::net
