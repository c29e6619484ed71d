// Sockets and threads. What a request means is in session.cc.
#include "rpc/server.h"

#include <pthread.h>

#include <algorithm>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <new>
#include <thread>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "rpc/address.h"
#include "rpc/session.h"
#include "rpc/sockets.h"

namespace stele::rpc {
namespace {

using asio::ip::tcp;
using namespace std::chrono_literals;

constexpr Duration kMemoryPollDelay = 2ms;
constexpr Duration kAcceptRetryDelay = 50ms;
// How long a server that is stopping waits for its peers to take their replies.
constexpr Duration kStopGrace = 2s;

class Connection;

// One network thread, and the connections dealt to it. Only that thread touches them.
class Loop {
 public:
  explicit Loop(ServerState& server);
  // Returns when its connections have ended.
  ~Loop();

  asio::io_context& io() { return io_; }
  void Adopt(tcp::socket socket);
  void Forget(const std::shared_ptr<Connection>& connection);
  // Thread-safe.
  void Stop();

 private:
  void ScheduleSweep();
  std::vector<std::shared_ptr<Connection>> Connections() const {
    return {connections_.begin(), connections_.end()};
  }

  ServerState& server_;
  asio::io_context io_{1};
  asio::steady_timer sweep_timer_{io_};  // Pending until the loop may end.
  ReadHandlers reads_;
  std::unordered_set<std::shared_ptr<Connection>> connections_;
  Instant close_all_at_ = Instant::max();
  std::thread thread_;
};

// Its loop owns it until the socket is closed and no call is away.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(ServerState& server, Loop& loop, ReadHandlers& reads, tcp::socket socket)
      : server_(server),
        loop_(loop),
        socket_(std::move(socket)),
        memory_timer_(loop.io()),
        session_(server, reads, [this] { AdvanceSoon(); }) {}

  // Does all that can be done now: serves what has arrived, sends the replies in one write, and
  // asks for more.
  void Advance() {
    try {
      session_.Advance();
      if (session_.state() != Session::State::kDropped) Send();
      if (session_.state() == Session::State::kServing) Receive();
    } catch (const std::bad_alloc&) {
      server_.options.warn("out of memory: dropping a connection");
      session_.Drop();
    }
    if (session_.state() == Session::State::kServing) return;
    if (session_.idle() && session_.outbox().empty()) session_.Drop();
    if (session_.state() != Session::State::kDropped) return;
    std::error_code ignored;
    socket_.close(ignored);
    if (session_.idle()) loop_.Forget(shared_from_this());
  }

  void Stop() {
    session_.Stop();
    Advance();
  }

  // `impatient` drops a peer at once if it has replies to take.
  void Sweep(Instant now, bool impatient) {
    session_.scans().RemoveIdle(now);
    const bool owes_bytes = receiving_ && (!session_.greeted() || !session_.inbox().empty());
    if (std::exchange(progressed_, false) || !(sending_ || owes_bytes)) last_progress_ = now;
    if (now - last_progress_ > server_.options.stall_timeout || (impatient && sending_)) {
      session_.Drop();
      Advance();
    } else if (session_.Pulse()) {
      Advance();
      progressed_ = false;  // A pulse is not the peer's doing.
    }
  }

 private:
  // Thread-safe.
  void AdvanceSoon() {
    asio::post(loop_.io(), [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->Advance();
    });
  }

  // A handler for a wait, during which `waiting` is true.
  auto AdvanceAfter(bool& waiting) {
    waiting = true;
    return [self = shared_from_this(), &waiting](std::error_code /*error*/) {
      waiting = false;
      self->Advance();
    };
  }

  void Send() {
    Outbox& outbox = session_.outbox();
    if (!outbox.empty() && !sending_) {
      if (SendSome(socket_, outbox)) return session_.Drop();
      progressed_ = true;
      if (!outbox.empty()) socket_.async_wait(tcp::socket::wait_write, AdvanceAfter(sending_));
    }
    session_.CountUnsent();
  }

  void Receive() {
    if (receiving_ || awaiting_memory_ || session_.Saturated()) return;
    // Other connections get a turn before the rest of what this one has sent.
    if (session_.inbox().Peek().has_value()) return AdvanceSoon();
    if (!session_.MayReceive()) {
      memory_timer_.expires_after(kMemoryPollDelay);
      return memory_timer_.async_wait(AdvanceAfter(awaiting_memory_));
    }
    const std::span<char> room = session_.inbox().Room();
    receiving_ = true;
    socket_.async_read_some(asio::buffer(room.data(), room.size()),
                            [self = shared_from_this()](std::error_code error, size_t count) {
                              self->Received(error, count);
                            });
  }

  void Received(std::error_code error, size_t count) {
    receiving_ = false;
    progressed_ = true;
    session_.inbox().Received(count);
    if (error == asio::error::eof) {
      session_.Drain();
    } else if (error) {
      session_.Drop();
    }
    Advance();
  }

  ServerState& server_;
  Loop& loop_;
  tcp::socket socket_;
  asio::steady_timer memory_timer_;
  Session session_;
  bool receiving_ = false;
  bool sending_ = false;
  bool awaiting_memory_ = false;
  bool progressed_ = true;  // Since the last sweep. A flag spares each request a clock reading.
  Instant last_progress_;
};

Loop::Loop(ServerState& server)
    : server_(server), reads_{{server.routed.data, false}, {server.hosted.data, true}} {
  ScheduleSweep();
  thread_ = std::thread([this] {
    pthread_setname_np(pthread_self(), "stele-network");
    io_.run();
  });
}

Loop::~Loop() {
  Stop();
  thread_.join();
}

void Loop::Adopt(tcp::socket socket) {
  if (Configure(socket)) return;
  const auto connection = std::make_shared<Connection>(server_, *this, reads_, std::move(socket));
  connections_.insert(connection);
  connection->Advance();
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
  const ServerOptions& options = server_.options;
  sweep_timer_.expires_after(
      std::min<Duration>({options.peer == nullptr ? 1s : kPulsePeriod,
                          options.scan_idle_timeout / 4, options.stall_timeout / 4}));
  sweep_timer_.async_wait([this](std::error_code /*error*/) {
    const Instant now = std::chrono::steady_clock::now();
    for (const auto& connection : Connections()) connection->Sweep(now, now >= close_all_at_);
    if (!connections_.empty() || close_all_at_ == Instant::max()) ScheduleSweep();
  });
}

class AsioServer final : public Server {
 public:
  // Throws std::system_error.
  AsioServer(DataService& data, AdminService& admin, FailurePoints& failures,
             const ServerOptions& options)
      : state_{data, admin, failures, options},
        loops_(MakeLoops(state_)),
        acceptor_(accept_io_,
                  *tcp::resolver(accept_io_)
                       .resolve(options.host, std::to_string(options.port), tcp::resolver::passive)
                       .begin()),
        endpoint_(acceptor_.local_endpoint()) {
    Accept();
    accept_thread_ = std::thread([this] { accept_io_.run(); });
  }

  ~AsioServer() override {
    asio::post(accept_io_, [this] {
      std::error_code ignored;
      acceptor_.close(ignored);
      retry_timer_.cancel();
    });
    accept_thread_.join();
    for (const auto& loop : loops_) loop->Stop();
  }

  std::string address() const override {
    return Address{endpoint_.address().to_string(), port()}.ToString();
  }
  uint16_t port() const override { return endpoint_.port(); }

 private:
  static std::vector<std::unique_ptr<Loop>> MakeLoops(ServerState& state) {
    std::vector<std::unique_ptr<Loop>> loops(std::max<size_t>(state.options.network_threads, 1));
    for (auto& loop : loops) loop = std::make_unique<Loop>(state);
    return loops;
  }

  void Accept() {
    if (!acceptor_.is_open()) return;
    Loop& loop = *loops_[accepted_++ % loops_.size()];
    acceptor_.async_accept(loop.io(), [this, &loop](std::error_code error, tcp::socket socket) {
      if (error) return AcceptLater(error);
      failing_ = false;
      asio::post(loop.io(),
                 [&loop, socket = std::move(socket)]() mutable { loop.Adopt(std::move(socket)); });
      Accept();
    });
  }

  // Running out of file descriptors passes, and trying again at once would spin.
  void AcceptLater(std::error_code error) {
    if (!acceptor_.is_open()) return;
    if (!std::exchange(failing_, true)) {
      state_.options.warn("cannot accept a connection: " + error.message());
    }
    retry_timer_.expires_after(kAcceptRetryDelay);
    retry_timer_.async_wait([this](std::error_code /*error*/) { Accept(); });
  }

  ServerState state_;
  std::vector<std::unique_ptr<Loop>> loops_;
  asio::io_context accept_io_{1};
  tcp::acceptor acceptor_;
  const tcp::endpoint endpoint_;
  asio::steady_timer retry_timer_{accept_io_};
  size_t accepted_ = 0;
  bool failing_ = false;
  std::thread accept_thread_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::Start(DataService& data, AdminService& admin,
                                              FailurePoints& failures,
                                              const ServerOptions& options) {
  try {
    return std::make_unique<AsioServer>(data, admin, failures, options);
  } catch (const std::system_error& error) {
    return Fail(Code::kUnavailable, "cannot listen on {} port {}: {}", Quoted(options.host),
                options.port, error.code().message());
  }
}

}  // namespace stele::rpc
