// A Thrift client has one call in flight, so each connection gets a thread that does all its work.
#include "hbasethrift/server.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <thrift/TProcessor.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <list>
#include <mutex>
#include <thread>

#include "base/errors.h"
#include "hbasethrift/handler.h"
#include "hbasethrift/protocols.h"

namespace stele::hbasethrift {
namespace {

using namespace std::chrono_literals;

constexpr auto kTidyInterval = 1000ms;
// Running out of descriptors passes, and trying again at once would spin.
constexpr auto kAcceptRetryDelay = 50ms;

class Socket {
 public:
  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~Socket() { Close(); }

  int get() const { return descriptor_; }
  void Enable(int level, int option) const {
    const int on = 1;
    setsockopt(descriptor_, level, option, &on, sizeof(on));
  }
  void Close() {
    if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
  }
  // `ask` is getsockname or getpeername.
  net::Address End(decltype(getsockname) ask) const {
    sockaddr_storage storage{};
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    socklen_t size = sizeof(storage);
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    if (ask(descriptor_, address, &size) != 0 ||
        getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
      return {"unknown", 0};
    }
    return {host.data(), static_cast<uint16_t>(std::stoi(port.data()))};
  }

 private:
  int descriptor_;
};

Result<Socket> Listen(const std::string& host, uint16_t port) {
  const auto fail = [&](std::string_view cause) {
    return Fail(Code::kUnavailable, "cannot listen on {} port {}: {}", Quoted(host), port, cause);
  };
  const addrinfo hints{.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    return fail(gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  Socket listener(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (listener.get() >= 0) listener.Enable(SOL_SOCKET, SO_REUSEADDR);
  if (listener.get() < 0 || bind(listener.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    return fail(std::generic_category().message(errno));
  }
  return listener;
}

class ThreadedServer final : public Server {
 public:
  ThreadedServer(const Backing& backing, ServerOptions options, Socket listener)
      : options_(std::move(options)),
        listener_(std::move(listener)),
        endpoint_(listener_.End(getsockname)),
        budget_(options_.memory_bytes),
        scanners_(options_.max_scanners, options_.scanner_idle_timeout, stopping_),
        processor_(NewProcessor(backing, endpoint_, scanners_)),
        acceptor_([this] { Accept(); }) {}

  ~ThreadedServer() override {
    stopping_ = true;
    shutdown(listener_.get(), SHUT_RDWR);
    acceptor_.join();
    {
      const std::lock_guard lock(mutex_);
      for (const Connection& connection : connections_) {
        if (connection.socket.get() >= 0) shutdown(connection.socket.get(), SHUT_RD);
      }
    }
    for (Connection& connection : connections_) connection.thread.join();
  }

  std::string address() const override { return endpoint_.ToString(); }
  uint16_t port() const override { return endpoint_.port; }

 private:
  struct Connection {
    Socket socket;  // Its thread closes it last of all, holding mutex_.
    std::thread thread;
  };

  void Accept() {
    pthread_setname_np(pthread_self(), "thrift-accept");
    bool is_failing = false;
    while (!stopping_) {
      pollfd wanted{.fd = listener_.get(), .events = POLLIN};
      poll(&wanted, 1, kTidyInterval.count());
      scanners_.Expire();
      JoinEnded();
      Socket socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      const int error = socket.get() < 0 ? errno : 0;
      if (stopping_ || error == EAGAIN || error == ECONNABORTED) continue;
      const Status status = error == 0 ? Adopt(std::move(socket))
                                       : SystemError(error, "cannot accept a Thrift connection");
      if (!status.ok() && !is_failing) options_.warn(status.message());
      is_failing = !status.ok();
      if (error != 0) std::this_thread::sleep_for(kAcceptRetryDelay);
    }
  }

  void JoinEnded() {
    const std::lock_guard lock(mutex_);
    connections_.remove_if([](Connection& connection) {
      if (connection.socket.get() >= 0) return false;
      connection.thread.join();
      return true;
    });
  }

  Status Adopt(Socket socket) {
    if (connections_.size() >= options_.max_connections) {
      return Fail(Code::kOverloaded, "refusing Thrift connections: {} are open, which is the limit",
                  connections_.size());
    }
    socket.Enable(IPPROTO_TCP, TCP_NODELAY);
    // Nothing else would end an idle connection whose peer has vanished.
    socket.Enable(SOL_SOCKET, SO_KEEPALIVE);
    Connection& connection = connections_.emplace_back(Connection{std::move(socket), {}});
    try {
      connection.thread = std::thread([this, &connection] {
        pthread_setname_np(pthread_self(), "thrift");
        Converse(connection.socket);
        const std::lock_guard lock(mutex_);
        connection.socket.Close();
      });
    } catch (const std::system_error& error) {
      connections_.pop_back();
      return SystemError(error.code().value(), "cannot start a thread for a Thrift connection");
    }
    return {};
  }

  void Converse(const Socket& socket) {
    try {
      const auto wire =
          std::make_shared<Wire>(socket.get(), options_.stall_timeout, budget_, stopping_);
      const auto binary = NewProtocol(Encoding::kBinary, wire);
      const auto compact = NewProtocol(Encoding::kCompact, wire);
      while (true) {
        processor_->process(wire->BeginRequest() == Encoding::kCompact ? compact : binary, nullptr);
        wire->SendReply();
      }
    } catch (const Hangup&) {
      return;
    } catch (const std::exception& error) {
      options_.warn(fmt::format("closing the Thrift connection from {}: {}",
                                socket.End(getpeername).ToString(), error.what()));
    }
  }

  const ServerOptions options_;
  const Socket listener_;
  const net::Address endpoint_;
  std::atomic<bool> stopping_ = false;
  Budget budget_;
  Scanners scanners_;
  const std::unique_ptr<apache::thrift::TProcessor> processor_;
  std::mutex mutex_;
  std::list<Connection> connections_;  // Only the acceptor changes the list itself.
  std::thread acceptor_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::Start(const Backing& backing,
                                              const ServerOptions& options) {
  STELE_ASSIGN_OR_RETURN(Socket listener, Listen(options.host, options.port));
  return std::make_unique<ThreadedServer>(backing, options, std::move(listener));
}

}  // namespace stele::hbasethrift
