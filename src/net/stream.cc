#include "net/stream.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

namespace stele::net {
namespace {

using namespace std::chrono_literals;

}  // namespace

Stream::Stream(int socket, std::unique_ptr<TlsStream> tls)
    : socket_(socket), tls_(std::move(tls)) {}

Status Stream::Handshake(Instant deadline) {
  using Progress = TlsStream::Progress;
  while (tls_ != nullptr) {
    const Progress progress = tls_->Handshake();
    if (progress == Progress::kDone) break;
    if (progress == Progress::kFailed) return {Code::kUnavailable, tls_->failure()};
    pollfd wanted{.fd = socket_, .events = POLLIN};
    if (progress == Progress::kAwaitsWriting) wanted.events = POLLOUT;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - SteadyNow());
    if (left <= 0ms) {
      return {Code::kUnavailable,
              tls_->failure().empty() ? std::string(kSlowHandshake) : tls_->failure()};
    }
    poll(&wanted, 1, static_cast<int>(left.count()));
  }
  return {};
}

std::optional<size_t> Stream::Receive(std::span<char> room) {
  return tls_ != nullptr ? tls_->Receive(room) : ReceivePlain(room, MSG_DONTWAIT);
}

std::optional<size_t> Stream::ReceivePlain(std::span<char> room, int flags) {
  const ssize_t got = recv(socket_, room.data(), room.size(), flags);
  if (got < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  if (got <= 0) return std::nullopt;
  const auto count = static_cast<size_t>(got);
  if (!std::exchange(has_heard_, true)) was_offered_tls_ = StartsLikeTls({room.data(), count});
  return count;
}

std::optional<size_t> Stream::Send(std::string_view bytes) {
  if (tls_ != nullptr) return tls_->Send(bytes);
  const ssize_t sent = send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent >= 0) return static_cast<size_t>(sent);
  if (errno == EAGAIN) return 0;
  return std::nullopt;
}

size_t Stream::AwaitBytes(std::span<char> room) {
  while (true) {
    if (tls_ != nullptr) Await(POLLIN, SteadyNow() + 1h);
    const std::optional<size_t> count = tls_ != nullptr ? Receive(room) : ReceivePlain(room, 0);
    if (count != 0) return count.value_or(0);
  }
}

int Stream::Await(int events, Instant deadline) const {
  if ((events & POLLIN) != 0 && has_buffered()) return POLLIN;
  pollfd wanted{.fd = socket_, .events = static_cast<int16_t>(events)};
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - SteadyNow());
    if (poll(&wanted, 1, static_cast<int>(std::max(left, 0ms).count())) >= 0) return wanted.revents;
    if (errno != EINTR) return POLLERR;
  }
}

void Stream::EndSending() {
  if (tls_ != nullptr) tls_->EndSending();
  shutdown(socket_, SHUT_WR);
}

void Stream::Linger(Duration timeout) {
  EndSending();
  std::array<char, size_t{16} << 10> dropped;
  const Instant deadline = SteadyNow() + timeout;
  while (SteadyNow() < deadline && Await(POLLIN, deadline) != 0 && Receive(dropped)) {
  }
}

const Identity& Stream::identity() const {
  static const Identity unknown;
  return tls_ != nullptr ? tls_->identity() : unknown;
}

Address Stream::peer() const { return PeerOf(socket_); }

}  // namespace stele::net
