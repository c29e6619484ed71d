#include "net/threaded_listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "base/errors.h"

namespace stele::net {
namespace {

using namespace std::chrono_literals;

constexpr auto kTidyInterval = 1000ms;
// Running out of descriptors passes, and trying again at once would spin.
constexpr auto kAcceptRetryDelay = 50ms;

// `ask` is getsockname or getpeername.
Address EndOf(int socket, decltype(getsockname) ask) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (ask(socket, address, &size) != 0 ||
      getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return {"unknown", 0};
  }
  return {host.data(), static_cast<uint16_t>(std::stoi(port.data()))};
}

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

class SocketListener final : public ThreadedListener {
 public:
  explicit SocketListener(Socket listener) : listener_(std::move(listener)) {}

  ~SocketListener() override {
    stopping_ = true;
    shutdown(listener_.get(), SHUT_RDWR);
    if (acceptor_.joinable()) acceptor_.join();
    {
      const std::lock_guard lock(mutex_);
      for (const Connection& connection : connections_) {
        if (connection.socket.get() >= 0) shutdown(connection.socket.get(), SHUT_RD);
      }
    }
    for (Connection& connection : connections_) connection.thread.join();
  }

  void Serve(ThreadedProtocol protocol) override {
    protocol_ = std::move(protocol);
    acceptor_ = std::thread([this] { Accept(); });
  }

  Address address() const override { return EndOf(listener_.get(), getsockname); }

 private:
  struct Connection {
    Socket socket;  // Its thread closes it last of all, holding mutex_.
    std::thread thread;
  };

  void Accept() {
    pthread_setname_np(pthread_self(), (protocol_.thread_name + "-accept").c_str());
    bool is_failing = false;
    while (!stopping_) {
      pollfd wanted{.fd = listener_.get(), .events = POLLIN};
      poll(&wanted, 1, kTidyInterval.count());
      protocol_.tidy();
      JoinEnded();
      Socket socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      const int error = socket.get() < 0 ? errno : 0;
      if (stopping_ || error == EAGAIN || error == ECONNABORTED) continue;
      const Status status =
          error == 0
              ? Adopt(std::move(socket))
              : SystemError(error, fmt::format("cannot accept {} connections", protocol_.name));
      if (!status.ok() && !is_failing) protocol_.warn(status.message());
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
    if (connections_.size() >= protocol_.max_connections) {
      Status why =
          Fail(Code::kOverloaded, "refusing {} connections: {} are open, which is the limit",
               protocol_.name, connections_.size());
      protocol_.refuse(socket.get(), why);
      return why;
    }
    socket.Enable(IPPROTO_TCP, TCP_NODELAY);
    // Nothing else would end an idle connection whose peer has vanished.
    socket.Enable(SOL_SOCKET, SO_KEEPALIVE);
    Connection& connection = connections_.emplace_back(Connection{std::move(socket), {}});
    try {
      connection.thread = std::thread([this, &connection] {
        pthread_setname_np(pthread_self(), protocol_.thread_name.c_str());
        protocol_.converse(connection.socket.get());
        const std::lock_guard lock(mutex_);
        connection.socket.Close();
      });
    } catch (const std::system_error& error) {
      connections_.pop_back();
      return SystemError(error.code().value(),
                         fmt::format("cannot start a thread for {}", protocol_.name));
    }
    return {};
  }

  const Socket listener_;
  ThreadedProtocol protocol_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::list<Connection> connections_;  // Only the acceptor changes the list itself.
  std::thread acceptor_;
};

}  // namespace

Result<std::unique_ptr<ThreadedListener>> ThreadedListener::Bind(const std::string& host,
                                                                 uint16_t port) {
  STELE_ASSIGN_OR_RETURN(Socket listener, Listen(host, port));
  return std::make_unique<SocketListener>(std::move(listener));
}

Address PeerOf(int socket) { return EndOf(socket, getpeername); }

}  // namespace stele::net
