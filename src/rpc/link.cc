#include "rpc/link.h"

#include <algorithm>
#include <asio/connect.hpp>
#include <new>
#include <utility>

#include "base/back_off.h"
#include "base/clock.h"
#include "net/sockets.h"

namespace stele::rpc {
namespace {

using asio::ip::tcp;
using namespace std::chrono_literals;

// How long calls wait for a node that was silent the last time, while connecting to it goes on.
constexpr Duration kGraceTime = 20ms;
constexpr std::string_view kForeign = "the peer does not speak Stele's native protocol";

}  // namespace

template <typename Handler>
auto Link::WhileCurrent(Handler handler) {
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

Link::Link(asio::io_context& io, LinkOptions options, std::function<void(Call&)> end)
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

void Link::Add(const std::vector<Call*>& calls) {
  const Instant now = SteadyNow();
  for (Call* call : calls) calls_.Add(*call, now);
  if (state_ != State::kOpen && !to_node_ && !error_.ok()) calls_.Disconnected(error_, 0, now);
  if (state_ != State::kOpen && to_node_ && was_silent_) BeginGrace();
  Advance();
}

std::string Link::Explain(std::error_code error) const {
  if (tls_ != nullptr && !tls_->failure().empty()) return tls_->failure();
  return error == asio::error::eof ? "the server closed it" : error.message();
}

void Link::Advance() {
  while (state_ == State::kOpen && !sending_ && (calls_.HasReady() || !outbox_.empty())) {
    calls_.Send(outbox_, SteadyNow());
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
    calls_.Tick(SteadyNow(), error_);
    Advance();
  });
}

void Link::WatchForSilence() {
  if (std::exchange(watching_, true)) return;
  silence_timer_.expires_after(kPulsePeriod);
  silence_timer_.async_wait(WhileCurrent([this] {
    watching_ = false;
    if (calls_.empty() || ++silent_periods_ < kMaxSilentPeriods) return;
    Disconnect(fmt::format("no answer for {} ms", kMaxSilence / 1ms), Ending::kSilence);
  }));
}

void Link::BeginGrace() {
  if (std::exchange(in_grace_, true)) return;
  grace_timer_.expires_after(kGraceTime);
  grace_timer_.async_wait([this](std::error_code /*error*/) {
    in_grace_ = false;
    if (was_silent_) calls_.FailAll(error_);
  });
}

void Link::Connect() {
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

void Link::Secure(const tcp::endpoint& peer) {
  if (const std::error_code error = net::Configure(socket_)) return Disconnect(error.message());
  if (credentials_.tls != nullptr) {
    tls_ = net::TlsStream::Dial(socket_.native_handle(), *credentials_.tls,
                                addresses_[next_address_].host);
    return ShakeHands();
  }
  if (credentials_.token.empty() || peer.address().is_loopback()) return Greet();
  Disconnect("a token is sent without TLS only to a loopback address");
}

void Link::ShakeHands() {
  const net::TlsStream::Progress progress = tls_->Handshake();
  if (progress == net::TlsStream::Progress::kDone) return Greet();
  if (progress == net::TlsStream::Progress::kFailed) return Disconnect(Explain({}));
  socket_.async_wait(net::WaitFor(progress), WhileCurrent([this] { ShakeHands(); }));
}

void Link::Greet() {
  state_ = State::kGreeting;
  Buffer hello = NewRequest(Op::kHello, to_node_ ? kPulseFlag | kHostedFlag : kPulseFlag);
  Encoder{hello}(
      Hello{.client = client_, .connection = connection_, .credentials = credentials_.token});
  StampRequest(hello, kNoCall, connect_time_, false);
  outbox_.Add(std::move(hello));
  Receive();
  Send();
}

void Link::Send() {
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

void Link::Receive() {
  const size_t frame_bytes = inbox_.claimed_bytes();
  std::span<char> room;
  try {
    room = inbox_.Room(frame_bytes);
  } catch (const std::bad_alloc&) {
    return Disconnect(fmt::format("the client has no memory for a reply of {} bytes", frame_bytes));
  }
  if (tls_ != nullptr) {
    return net::AwaitReceiving(socket_, *tls_, WhileCurrent([this, room] { Decrypt(room); }));
  }
  socket_.async_read_some(asio::buffer(room.data(), room.size()),
                          WhileCurrent([this](size_t count) { Received(count); }));
}

void Link::Decrypt(std::span<char> room) {
  if (const std::optional<size_t> count = tls_->Receive(room)) return Received(*count);
  Disconnect(Explain(asio::error::eof));
}

void Link::Received(size_t count) {
  inbox_.Received(count);
  silent_periods_ = 0;
  const Instant now = SteadyNow();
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
      const bool is_other = checked.code() == Code::kFailedPrecondition;
      return Disconnect(checked.message(), is_other ? Ending::kOtherDatabase : Ending::kBreak);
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

Status Link::CheckHello(Decoder in) {
  if (in.Read<std::string_view>() != kMagic) return Invalid("{}", kForeign);
  if (const auto version = in.Read<uint64_t>(); version != kVersion) {
    return Invalid("it speaks version {} of the protocol, not {}", version, kVersion);
  }
  const bool in_cluster = !in.empty() && in.Read<bool>();
  if (to_node_ && !in_cluster) return Invalid("it is not a node of a cluster");
  STELE_RETURN_IF_ERROR(pin_->Check(in.empty() ? std::string_view() : in.Read<std::string_view>()));
  reached_cluster_ = in_cluster;
  if (in_cluster) connect_time_ = std::min(connect_time_, kMaxSilence);
  return {};
}

void Link::Disconnect(std::string_view reason, Ending ending) {
  const std::string address = addresses_[next_address_].ToString();
  if (state_ == State::kOpen) {
    error_ = Fail(Code::kUnavailable, "lost the connection to {}: {}", address, reason);
    if (ending != Ending::kBreak) next_address_ = (next_address_ + 1) % addresses_.size();
  } else {
    if (failures_ % addresses_.size() == 0) round_errors_.clear();
    if (round_errors_.empty()) round_strangers_ = 0;
    round_strangers_ += ending == Ending::kOtherDatabase ? 1 : 0;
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
  calls_.Disconnected(error_, ending == Ending::kLastWord ? 0 : outbox_.total_sent(), SteadyNow());
  inbox_ = Inbox();
  outbox_ = net::Outbox();

  if (!tried_all || to_node_) return;
  if (!ever_opened_) calls_.FailAll(error_);
  // This is no outage that a caller should wait out.
  if (round_strangers_ == addresses_.size()) {
    calls_.FailAll({Code::kFailedPrecondition, std::string(error_.message())});
  }
  state_ = State::kPausing;
  connect_timer_.expires_after(
      BackOff(static_cast<unsigned>(failures_ / addresses_.size()), random_));
  connect_timer_.async_wait(WhileCurrent([this] { state_ = State::kClosed; }));
}

}  // namespace stele::rpc
