#include "rpc/raw_socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace stele::test {
namespace {

template <typename Number>
Number Check(Number result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

sockaddr_in Loopback(uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

}  // namespace

RawSocket::RawSocket(int fd) : fd_(Check(fd, "socket")) {
  const int on = 1;
  const timeval patience{.tv_sec = 60};
  Check(setsockopt(fd_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt");
  Check(setsockopt(fd_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  Check(setsockopt(fd_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience), "setsockopt");
}

RawSocket::~RawSocket() {
  if (fd_ >= 0) close(fd_);
}

RawSocket RawSocket::Reserve() {
  RawSocket made(socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address = Loopback(0);
  Check(bind(made.fd_, reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  return made;
}

RawSocket RawSocket::ConnectTo(uint16_t port) {
  RawSocket made(socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address = Loopback(port);
  Check(connect(made.fd_, reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  return made;
}

uint16_t RawSocket::port() const {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  Check(getsockname(fd_, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  return ntohs(address.sin_port);
}

void RawSocket::Listen() const { Check(listen(fd_, 16), "listen"); }

RawSocket RawSocket::Accept() const { return RawSocket(accept(fd_, nullptr, nullptr)); }

void RawSocket::Send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && (errno == EPIPE || errno == ECONNRESET)) return;
    bytes.remove_prefix(Check(sent, "send"));
  }
}

void RawSocket::EndSending() const { shutdown(fd_, SHUT_WR); }

bool RawSocket::ReceiveUpTo(size_t size, std::string& bytes) const {
  size_t have = bytes.size();
  bytes.resize(size);
  while (have < size) {
    const ssize_t got = recv(fd_, bytes.data() + have, size - have, 0);
    if (got == 0 || (got < 0 && errno == ECONNRESET)) return false;
    have += Check(got, "recv");
  }
  return true;
}

std::optional<std::string> RawSocket::ReceiveFrame() const {
  std::string frame;
  if (ReceiveUpTo(sizeof(uint32_t), frame) &&
      ReceiveUpTo(LoadFixed<uint32_t>(frame.data()), frame)) {
    return frame;
  }
  return std::nullopt;
}

std::string RawSocket::ExpectFrame() const {
  std::optional<std::string> frame = ReceiveFrame();
  if (!frame.has_value()) throw std::runtime_error("the peer closed the connection");
  return std::move(*frame);
}

}  // namespace stele::test
