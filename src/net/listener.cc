#include "net/listener.h"

#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <thread>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "net/loop.h"

namespace stele::net {
namespace {

using asio::ip::tcp;

class AsioListener final : public Listener {
 public:
  // Throws std::system_error.
  AsioListener(const std::string& host, uint16_t port)
      : acceptor_(accept_io_, *tcp::resolver(accept_io_)
                                   .resolve(host, std::to_string(port), tcp::resolver::passive)
                                   .begin()),
        endpoint_(acceptor_.local_endpoint()) {}

  ~AsioListener() override {
    asio::post(accept_io_, [this] {
      std::error_code ignored;
      acceptor_.close(ignored);
      retry_timer_.cancel();
    });
    if (accept_thread_.joinable()) accept_thread_.join();
    port_.transit.Close();
    for (const auto& loop : loops_) loop->Stop();
    for (const auto& loop : loops_) loop->Join();
  }

  Status Serve(Protocol protocol) override {
    port_.protocol = std::move(protocol);
    port_.refusals.SetPort(endpoint_.port());
    try {
      while (loops_.size() < port_.protocol.threads) {
        loops_.push_back(std::make_unique<Loop>(port_, loops_.size()));
      }
      Accept();
      accept_thread_ = std::thread([this] { accept_io_.run(); });
    } catch (const std::system_error& error) {
      return Fail(Code::kUnavailable, "cannot start a network thread: {}", error.code().message());
    }
    return {};
  }

  Address address() const override { return {endpoint_.address().to_string(), endpoint_.port()}; }

 private:
  void Accept() {
    if (!acceptor_.is_open()) return;
    // A handshake takes milliseconds, so it begins in the bulk lane.
    const size_t pair = accepted_++ * kLanes % loops_.size();
    Loop& loop = *loops_[pair + (port_.protocol.tls != nullptr ? 1 : 0)];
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
      port_.protocol.warn("cannot accept a connection: " + error.message());
    }
    retry_timer_.expires_after(kAcceptRetryDelay);
    retry_timer_.async_wait([this](std::error_code /*error*/) { Accept(); });
  }

  Port port_;
  std::vector<std::unique_ptr<Loop>>& loops_ = port_.loops;
  asio::io_context accept_io_{1};
  tcp::acceptor acceptor_;
  const tcp::endpoint endpoint_;
  asio::steady_timer retry_timer_{accept_io_};
  size_t accepted_ = 0;
  bool failing_ = false;
  std::thread accept_thread_;
};

}  // namespace

Result<std::unique_ptr<Listener>> Listener::Bind(const std::string& host, uint16_t port) {
  try {
    return std::make_unique<AsioListener>(host, port);
  } catch (const std::system_error& error) {
    return Fail(Code::kUnavailable, "cannot listen on {} port {}: {}", Quoted(host), port,
                error.code().message());
  }
}

}  // namespace stele::net
