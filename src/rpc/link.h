// A client's socket, which connects, greets and comes back by itself. Asio is slow to compile: keep
// this out of other headers.
#pragma once

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/steady_timer.hpp>
#include <atomic>
#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "base/errors.h"
#include "net/address.h"
#include "net/tls_stream.h"
#include "rpc/call_table.h"
#include "rpc/cluster_pin.h"
#include "rpc/codec.h"
#include "rpc/credentials.h"
#include "rpc/inbox.h"

namespace stele::rpc {

// Silence is counted in periods that this process lived through, so a pause of its own is only one.
inline constexpr int kMaxSilentPeriods = 6;
inline constexpr Duration kMaxSilence = kMaxSilentPeriods * kPulsePeriod;

struct LinkOptions {
  std::vector<net::Address> addresses;
  uint64_t client = 0;
  Duration connect_time{};
  bool to_node = false;  // As Channel::ToNode makes it.
  std::shared_ptr<ClusterPin> pin = std::make_shared<ClusterPin>();
  Credentials credentials;
};

// Carries calls over a socket. Only the driver touches it.
class Link {
 public:
  Link(asio::io_context& io, LinkOptions options, std::function<void(Call&)> end);
  void Add(const std::vector<Call*>& calls);

  // Thread-safe.
  bool reached_cluster() const { return reached_cluster_; }

  void Close() { calls_.FailAll(Fail(Code::kCancelled, "the database is closed")); }

 private:
  enum class State : uint8_t { kClosed, kConnecting, kGreeting, kOpen, kPausing };
  enum class Ending : uint8_t {
    kBreak,
    kSilence,
    kLastWord,  // The server has answered every request that it ran.
    kUnknownUser,
    kOtherDatabase,
  };

  // Wraps a handler so that it does nothing if its connection has since been given up.
  template <typename Handler>
  auto WhileCurrent(Handler handler);

  std::string Explain(std::error_code error) const;
  void Advance();
  void WatchForSilence();
  void BeginGrace();
  void Connect();
  void Secure(const asio::ip::tcp::endpoint& peer);
  void ShakeHands();
  void Greet();
  void Send();
  void Receive();
  void Decrypt(std::span<char> room);
  void Received(size_t count);

  // Whatever follows the fields that it knows is for later versions.
  Status CheckHello(Decoder in);
  void Disconnect(std::string_view reason, Ending ending = Ending::kBreak);

  const std::vector<net::Address> addresses_;
  const uint64_t client_;
  const bool to_node_;
  const std::shared_ptr<ClusterPin> pin_;
  const Credentials credentials_;
  Duration connect_time_;
  std::minstd_rand random_;
  CallTable calls_;

  State state_ = State::kClosed;
  uint64_t connection_ = 1;
  size_t next_address_ = 0;
  size_t failures_ = 0;  // Attempts to connect that failed since a call was last answered.
  bool ever_opened_ = false;
  std::string round_errors_;
  size_t round_strangers_ = 0;  // How many of those are from servers of another database.
  Status error_;                // Why the link is not open.
  std::atomic<bool> reached_cluster_ = false;

  int silent_periods_ = 0;
  bool watching_ = false;
  bool was_silent_ = false;  // That is how the last connection, or attempt at one, ended.
  bool in_grace_ = false;

  Inbox inbox_;
  net::Outbox outbox_;
  bool sending_ = false;
  asio::ip::tcp::resolver resolver_;
  asio::ip::tcp::socket socket_;
  std::unique_ptr<net::TlsStream> tls_;
  asio::steady_timer connect_timer_;
  asio::steady_timer tick_timer_;
  asio::steady_timer silence_timer_;
  asio::steady_timer grace_timer_;
  Instant tick_at_ = Instant::max();
};

}  // namespace stele::rpc
