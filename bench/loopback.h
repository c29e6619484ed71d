// Blocking TCP on loopback, for the load generators and the echo server.
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
#include <system_error>

namespace stele::bench {

// Returns what the system call `call` returned, or throws if that is a failure.
template <typename Number>
Number Check(Number result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

inline sockaddr_in Loopback(uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

// Sets TCP_NODELAY, which an accepted socket inherits.
inline int NewSocket() {
  const int fd = Check(socket(AF_INET, SOCK_STREAM, 0), "socket");
  const int on = 1;
  Check(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  return fd;
}

inline int ConnectTo(uint16_t port) {
  const int fd = NewSocket();
  const sockaddr_in address = Loopback(port);
  Check(connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  return fd;
}

}  // namespace stele::bench
