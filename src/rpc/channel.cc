// One thread at a time is the driver: it runs the event loop, for everyone's calls. A thread that
// waits for a call drives if nobody else does, so a lone call involves no other thread. A
// background thread drives while there are calls that nobody waits for. Calls that are submitted
// while the driver is busy leave together in its next write.
#include "rpc/channel.h"

#include <pthread.h>

#include <algorithm>
#include <asio/connect.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "base/back_off.h"
#include "base/errors.h"
#include "net/sockets.h"
#include "rpc/call_table.h"
#include "rpc/codec.h"
#include "rpc/inbox.h"
#include "rpc/waiter.h"

namespace stele::rpc {
namespace {

using asio::ip::tcp;
using namespace std::chrono_literals;

constexpr Duration kMaxConnectTime = 5s;
// Silence is counted in periods that this process lived through, so a pause of its own is only one.
constexpr int kMaxSilentPeriods = 6;
constexpr Duration kMaxSilence = kMaxSilentPeriods * kPulsePeriod;
// How long calls wait for a node that was silent the last time, while connecting to it goes on.
constexpr Duration kGraceTime = 20ms;
constexpr std::string_view kForeign = "the peer does not speak Stele's native protocol";
constexpr size_t kMaxStartedBytes = size_t{64} << 20;

Instant Now() { return std::chrono::steady_clock::now(); }
size_t CostOf(const Call& call) { return call.request.size() + 1024; }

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
  Link(asio::io_context& io, LinkOptions options, std::function<void(Call&)> end)
      : addresses_(std::move(options.addresses)),
        client_(options.client),
        to_node_(options.to_node),
        pin_(std::move(options.pin)),
        credentials_(std::move(options.credentials)),
        connect_time_(options.connect_time),
        random_(static_cast<uint32_t>(client_)),
        calls_(static_cast<uint32_t>(client_ >> 32), !to_node_, std::move(end)),
        resolver_(io),
        socket_(io),
        connect_timer_(io),
        tick_timer_(io),
        silence_timer_(io),
        grace_timer_(io) {}

  void Add(const std::vector<Call*>& calls) {
    const Instant now = Now();
    for (Call* call : calls) calls_.Add(*call, now);
    if (state_ != State::kOpen && !to_node_ && !error_.ok()) calls_.Disconnected(error_, 0, now);
    if (state_ != State::kOpen && to_node_ && was_silent_) BeginGrace();
    Advance();
  }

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
  };

  // Wraps a handler so that it does nothing if its connection has since been given up.
  template <typename Handler>
  auto WhileCurrent(Handler handler) {
    return [this, connection = connection_, handler](std::error_code error,
                                                     const auto&... rest) -> void {
      if (connection != connection_ || error == asio::error::operation_aborted) return;
      if (error) {
        Disconnect(Explain(error));
      } else {
        handler(rest...);
      }
      Advance();
    };
  }

  std::string Explain(std::error_code error) const {
    if (tls_ != nullptr && !tls_->failure().empty()) return tls_->failure();
    return error == asio::error::eof ? "the server closed it" : error.message();
  }

  void Advance() {
    while (state_ == State::kOpen && !sending_ && (calls_.HasReady() || !outbox_.empty())) {
      calls_.Send(outbox_, Now());
      Send();
    }
    if (state_ == State::kClosed && calls_.HasReady()) Connect();
    if (state_ == State::kOpen && reached_cluster_ && !calls_.empty()) WatchForSilence();
    if (calls_.next_tick() >= tick_at_) return;
    tick_at_ = calls_.next_tick();
    tick_timer_.expires_at(tick_at_);
    tick_timer_.async_wait([this](std::error_code error) {
      if (error) return;
      tick_at_ = Instant::max();
      calls_.Tick(Now(), error_);
      Advance();
    });
  }

  void WatchForSilence() {
    if (std::exchange(watching_, true)) return;
    silence_timer_.expires_after(kPulsePeriod);
    silence_timer_.async_wait(WhileCurrent([this] {
      watching_ = false;
      if (calls_.empty() || ++silent_periods_ < kMaxSilentPeriods) return;
      Disconnect(fmt::format("no answer for {} ms", kMaxSilence / 1ms), Ending::kSilence);
    }));
  }

  void BeginGrace() {
    if (std::exchange(in_grace_, true)) return;
    grace_timer_.expires_after(kGraceTime);
    grace_timer_.async_wait([this](std::error_code /*error*/) {
      in_grace_ = false;
      if (was_silent_) calls_.FailAll(error_);
    });
  }

  void Connect() {
    state_ = State::kConnecting;
    connect_timer_.expires_after(connect_time_);
    connect_timer_.async_wait(WhileCurrent([this] {
      if (state_ != State::kOpen) Disconnect("no answer", Ending::kSilence);
    }));
    const net::Address& address = addresses_[next_address_];
    resolver_.async_resolve(
        address.host, std::to_string(address.port), tcp::resolver::numeric_service,
        WhileCurrent([this](const tcp::resolver::results_type& endpoints) {
          asio::async_connect(socket_, endpoints,
                              WhileCurrent([this](const tcp::endpoint& peer) { Secure(peer); }));
        }));
  }

  void Secure(const tcp::endpoint& peer) {
    if (const std::error_code error = net::Configure(socket_)) return Disconnect(error.message());
    if (credentials_.tls != nullptr) {
      tls_ = net::TlsStream::Dial(socket_.native_handle(), *credentials_.tls,
                                  addresses_[next_address_].host);
      return ShakeHands();
    }
    if (credentials_.token.empty() || peer.address().is_loopback()) return Greet();
    Disconnect("a token is sent without TLS only to a loopback address");
  }

  void ShakeHands() {
    const net::TlsStream::Progress progress = tls_->Handshake();
    if (progress == net::TlsStream::Progress::kDone) return Greet();
    if (progress == net::TlsStream::Progress::kFailed) return Disconnect(Explain({}));
    socket_.async_wait(net::WaitFor(progress), WhileCurrent([this] { ShakeHands(); }));
  }

  void Greet() {
    state_ = State::kGreeting;
    Buffer hello = NewRequest(Op::kHello, to_node_ ? kPulseFlag | kHostedFlag : kPulseFlag);
    Encoder{hello}(
        Hello{.client = client_, .connection = connection_, .credentials = credentials_.token});
    StampRequest(hello, kNoCall, connect_time_, false);
    outbox_.Add(std::move(hello));
    Receive();
    Send();
  }

  void Send() {
    if (outbox_.empty()) return;
    if (const std::error_code error = net::SendSome(socket_, tls_.get(), outbox_)) {
      return Disconnect(Explain(error));
    }
    if (outbox_.empty()) return;
    sending_ = true;
    socket_.async_wait(tcp::socket::wait_write, WhileCurrent([this] {
                         sending_ = false;
                         Send();
                       }));
  }

  void Receive() {
    const std::span<char> room = inbox_.Room(inbox_.claimed_bytes());
    if (tls_ != nullptr) {
      return net::AwaitReceiving(socket_, *tls_, WhileCurrent([this, room] { Decrypt(room); }));
    }
    socket_.async_read_some(asio::buffer(room.data(), room.size()),
                            WhileCurrent([this](size_t count) { Received(count); }));
  }

  void Decrypt(std::span<char> room) {
    if (const std::optional<size_t> count = tls_->Receive(room)) return Received(*count);
    Disconnect(Explain(asio::error::eof));
  }

  void Received(size_t count) {
    inbox_.Received(count);
    silent_periods_ = 0;
    const Instant now = Now();
    while (!inbox_.IsBroken(state_ == State::kOpen ? kMaxFrameBytes : kMaxHelloBytes)) {
      const std::optional<Frame> reply = inbox_.Peek();
      if (!reply.has_value()) return Receive();
      if (state_ == State::kOpen && reply->call_id() != kNoCall) {
        failures_ = 0;
        calls_.Receive(inbox_.TakeFrame(), now);
        continue;
      }
      if (reply->call_id() != kNoCall) break;
      if (const Status status = reply->status(); !status.ok()) {
        if (status.code() == Code::kUnauthenticated && state_ != State::kOpen) {
          return Disconnect(status.message(), Ending::kUnknownUser);
        }
        return Disconnect(status.message(),
                          status.code() == Code::kUnavailable ? Ending::kLastWord : Ending::kBreak);
      }
      if (const Status checked = CheckHello(Decoder(reply->payload())); !checked.ok()) {
        return Disconnect(checked.message());
      }
      inbox_.PopFrame();
      state_ = State::kOpen;
      ever_opened_ = true;
      was_silent_ = false;
      error_ = {};
      round_errors_.clear();
      connect_timer_.cancel();
    }
    Disconnect(kForeign);
  }

  // Whatever follows the fields that it knows is for later versions.
  Status CheckHello(Decoder in) {
    if (in.Read<std::string_view>() != kMagic) return Invalid("{}", kForeign);
    if (const auto version = in.Read<uint64_t>(); version != kVersion) {
      return Invalid("it speaks version {} of the protocol, not {}", version, kVersion);
    }
    reached_cluster_ = !in.empty() && in.Read<bool>();
    if (!reached_cluster_) return to_node_ ? Invalid("it is not a node of a cluster") : Status();
    connect_time_ = std::min(connect_time_, kMaxSilence);
    return in.empty() ? Status() : pin_->Check(in.Read<std::string_view>());
  }

  void Disconnect(std::string_view reason, Ending ending = Ending::kBreak) {
    const std::string address = addresses_[next_address_].ToString();
    if (state_ == State::kOpen) {
      error_ = Fail(Code::kUnavailable, "lost the connection to {}: {}", address, reason);
      if (ending != Ending::kBreak) next_address_ = (next_address_ + 1) % addresses_.size();
    } else {
      if (failures_ % addresses_.size() == 0) round_errors_.clear();
      round_errors_ += fmt::format("{}{}: {}", round_errors_.empty() ? "" : "; ", address, reason);
      error_ = Fail(Code::kUnavailable, "cannot connect to {}", round_errors_);
      next_address_ = (next_address_ + 1) % addresses_.size();
      ++failures_;
    }
    const bool tried_all = state_ != State::kOpen && failures_ % addresses_.size() == 0;
    ++connection_;
    state_ = State::kClosed;
    sending_ = watching_ = false;
    was_silent_ = ending == Ending::kSilence;
    std::error_code ignored;
    socket_.close(ignored);
    tls_.reset();
    resolver_.cancel();
    // Neither another try nor another server would make a difference.
    if (ending == Ending::kUnknownUser) {
      calls_.FailAll(Fail(Code::kUnauthenticated, "cannot connect to {}: {}", address, reason));
    }
    calls_.Disconnected(error_, ending == Ending::kLastWord ? 0 : outbox_.total_sent(), Now());
    inbox_ = Inbox();
    outbox_ = net::Outbox();

    if (!tried_all || to_node_) return;
    if (!ever_opened_) calls_.FailAll(error_);
    state_ = State::kPausing;
    connect_timer_.expires_after(
        BackOff(static_cast<unsigned>(failures_ / addresses_.size()), random_));
    connect_timer_.async_wait(WhileCurrent([this] { state_ = State::kClosed; }));
  }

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
  Status error_;  // Why the link is not open.
  std::atomic<bool> reached_cluster_ = false;

  int silent_periods_ = 0;
  bool watching_ = false;
  bool was_silent_ = false;  // That is how the last connection, or attempt at one, ended.
  bool in_grace_ = false;

  Inbox inbox_;
  net::Outbox outbox_;
  bool sending_ = false;
  tcp::resolver resolver_;
  tcp::socket socket_;
  std::unique_ptr<net::TlsStream> tls_;
  asio::steady_timer connect_timer_;
  asio::steady_timer tick_timer_;
  asio::steady_timer silence_timer_;
  asio::steady_timer grace_timer_;
  Instant tick_at_ = Instant::max();
};

class SharedChannel final : public Channel {
 public:
  // Throws std::system_error.
  explicit SharedChannel(LinkOptions options)
      : to_node_(options.to_node),
        link_(io_, std::move(options), [this](Call& call) { End(call); }),
        background_([this] { DriveInBackground(); }) {}

  ~SharedChannel() override {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
      WakeDriver();
    }
    background_wake_.notify_one();
    background_.join();
    Admit();
    link_.Close();
  }

  Status Run(Call& call) override {
    Waiter waiter;
    call.waiter = &waiter;
    const bool look_first = Mutates(call) || call.op() >= Op::kLocate;
    std::unique_lock lock(mutex_);
    Submit(call);
    waiting_.push_back(&call);
    while (driving_ && !waiter.ended()) {
      lock.unlock();
      waiter.Sleep();
      if (waiter.ended()) return call.status;
      lock.lock();
    }
    if (!waiter.ended()) Drive(lock, look_first, [&] { return waiter.ended(); });
    if (lock) lock.unlock();
    return call.status;
  }

  void Start(Call call, std::function<void(Call&)> done) override {
    call.done = std::move(done);
    std::unique_lock lock(mutex_);
    started_bytes_ += CostOf(call);
    started_to_await_ += IsAwaited(call) ? 1 : 0;
    Submit(*new Call(std::move(call)));  // End deletes it.
    const bool wake = !driving_;
    lock.unlock();
    if (wake) background_wake_.notify_one();
  }

  bool AwaitRoom(bool may_block) override {
    std::unique_lock lock(mutex_);
    room_.wait(lock, [&] { return started_bytes_ < kMaxStartedBytes || !may_block; });
    return started_bytes_ < kMaxStartedBytes;
  }

  bool reached_cluster() const override { return link_.reached_cluster(); }

 private:
  bool IsAwaited(const Call& call) const { return !to_node_ && !NeedsItsConnection(call.op()); }

  // These two REQUIRE mutex_.
  void Submit(Call& call) {
    submitted_.push_back(&call);
    if (submitted_.size() == 1) WakeDriver();
  }
  void WakeDriver() {
    if (driving_) asio::post(io_, [this] { Admit(); });
  }

  void Admit() {
    {
      const std::lock_guard lock(mutex_);
      admitted_.swap(submitted_);
    }
    link_.Add(admitted_);
    admitted_.clear();
  }

  // Nobody watches an idle socket. `look_first` finds out whether the server has closed it before
  // a call goes into it that would then be in doubt, or that nobody would retry.
  // It may return with the lock released.
  template <typename Predicate>
  void Drive(std::unique_lock<std::mutex>& lock, bool look_first, Predicate enough) {
    driving_ = true;
    lock.unlock();
    if (look_first) io_.poll();
    Admit();
    for (lock.lock(); !enough(); lock.lock()) {
      lock.unlock();
      io_.run_one();
    }
    driving_ = false;
    if (!waiting_.empty()) {
      Waiter& next = *waiting_.front()->waiter;
      next.PromiseWake();
      lock.unlock();
      next.Wake();
    } else if (started_bytes_ > 0) {
      background_wake_.notify_one();
    }
  }

  void DriveInBackground() {
    pthread_setname_np(pthread_self(), "stele-client");
    const auto may_quit = [this] { return closing_ && started_to_await_ == 0; };
    std::unique_lock lock(mutex_);
    while (true) {
      background_wake_.wait(lock, [&] { return may_quit() || (started_bytes_ > 0 && !driving_); });
      if (may_quit()) return;
      Drive(lock, true, [&] { return may_quit() || started_bytes_ == 0; });
      if (!lock) lock.lock();
    }
  }

  void End(Call& call) {
    if (Waiter* const waiter = call.waiter) {
      {
        const std::lock_guard lock(mutex_);
        std::erase(waiting_, &call);
        waiter->PromiseWake();
        waiter->End();
      }
      return waiter->Wake();
    }
    const std::unique_ptr<Call> started(&call);
    {
      const std::lock_guard lock(mutex_);
      started_bytes_ -= CostOf(call);
      started_to_await_ -= IsAwaited(call) ? 1 : 0;
    }
    room_.notify_all();
    call.done(call);
  }

  const bool to_node_;
  asio::io_context io_{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_{io_.get_executor()};
  Link link_;
  std::vector<Call*> admitted_;  // The driver's.

  std::mutex mutex_;  // Guards all below.
  std::condition_variable background_wake_;
  std::condition_variable room_;
  std::vector<Call*> submitted_;
  std::vector<Call*> waiting_;  // Calls from Run that have not ended.
  size_t started_bytes_ = 0;
  size_t started_to_await_ = 0;
  bool driving_ = false;
  bool closing_ = false;
  std::thread background_;
};

Result<std::unique_ptr<Channel>> NewChannel(LinkOptions options) {
  try {
    return std::make_unique<SharedChannel>(std::move(options));
  } catch (const std::system_error& error) {
    return Fail(Code::kIoError, "cannot start a client: {}", error.what());
  }
}

}  // namespace

Result<std::unique_ptr<Channel>> Channel::Open(std::vector<net::Address> addresses, uint64_t client,
                                               Duration timeout, Credentials credentials) {
  const Duration connect_time = std::min(kMaxConnectTime, timeout / std::ssize(addresses));
  STELE_ASSIGN_OR_RETURN(auto channel, NewChannel({.addresses = std::move(addresses),
                                                   .client = client,
                                                   .connect_time = connect_time,
                                                   .credentials = std::move(credentials)}));
  // The margin lets the last address fail with its own reason.
  Call ping{.request = NewRequest(Op::kPing), .timeout = timeout + 100ms};
  STELE_RETURN_IF_ERROR(channel->Run(ping));
  return channel;
}

Result<std::unique_ptr<Channel>> Channel::ToNode(net::Address address,
                                                 std::shared_ptr<ClusterPin> pin,
                                                 Credentials credentials) {
  return NewChannel({.addresses = {std::move(address)},
                     .connect_time = kMaxSilence,
                     .to_node = true,
                     .pin = std::move(pin),
                     .credentials = std::move(credentials)});
}

}  // namespace stele::rpc
