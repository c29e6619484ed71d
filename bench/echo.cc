// The floor for a server's cost: it answers each request with fixed bytes, and does nothing else.
//
//   echo_bench serve REQUEST_BYTES REPLY_BYTES
//       Prints its port, and serves one connection on loopback.
//   echo_bench call REQUEST_BYTES REPLY_BYTES PORT CALLS_PER_WRITE SECONDS
//       Sends 32 requests and waits for their replies, again and again, then prints JSON.
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "loopback.h"
#include "meter.h"
#include "subject.h"

namespace stele::bench {
namespace {

void Serve(size_t request_bytes, size_t reply_bytes) {
  const int listener = NewSocket();
  sockaddr_in address = Loopback(0);
  socklen_t size = sizeof address;
  Check(bind(listener, reinterpret_cast<sockaddr*>(&address), size), "bind");
  Check(listen(listener, 1), "listen");
  Check(getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  std::cout << ntohs(address.sin_port) << '\n' << std::flush;

  const int peer = Check(accept(listener, nullptr, nullptr), "accept");
  const int poller = Check(epoll_create1(0), "epoll_create1");
  epoll_event event{.events = EPOLLIN};
  Check(epoll_ctl(poller, EPOLL_CTL_ADD, peer, &event), "epoll_ctl");
  std::vector<char> in(request_bytes * kPipelineDepth);
  const std::vector<char> out(reply_bytes * kPipelineDepth, 'x');
  for (size_t unanswered = 0;; unanswered %= request_bytes) {
    Check(epoll_wait(poller, &event, 1, -1), "epoll_wait");
    const ssize_t got = Check(recv(peer, in.data(), in.size(), 0), "recv");
    if (got == 0) return;
    unanswered += got;
    Check(send(peer, out.data(), unanswered / request_bytes * reply_bytes, 0), "send");
  }
}

void Call(size_t request_bytes, size_t reply_bytes, uint16_t port, double calls_per_write,
          double seconds) {
  const int peer = ConnectTo(port);
  const std::vector<char> out(request_bytes * kPipelineDepth, 'x');
  std::vector<char> in(reply_bytes * kPipelineDepth);

  const Meter meter;
  uint64_t calls = 0;
  for (uint64_t writes = 0; meter.Seconds() < seconds;) {
    calls += kPipelineDepth;
    // As many writes as bring the average to `calls_per_write`.
    const uint64_t due = std::max<uint64_t>(
        writes + 1, std::llround(static_cast<double>(calls) / std::max(calls_per_write, 1.0)));
    for (size_t left = kPipelineDepth; writes < due && left > 0; ++writes) {
      const size_t count = std::max<size_t>(1, left / (due - writes));
      Check(send(peer, out.data(), count * request_bytes, 0), "send");
      left -= count;
    }
    if (Check(recv(peer, in.data(), in.size(), MSG_WAITALL), "recv") != std::ssize(in)) {
      throw std::runtime_error("the server hung up");
    }
  }
  std::cout << meter.Report(calls) << '\n';
}

}  // namespace
}  // namespace stele::bench

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 3 && words[0] == "serve") {
    stele::bench::Serve(std::stoul(words[1]), std::stoul(words[2]));
  } else if (words.size() == 6 && words[0] == "call") {
    stele::bench::Call(std::stoul(words[1]), std::stoul(words[2]), std::stoi(words[3]),
                       std::stod(words[4]), std::stod(words[5]));
  } else {
    throw std::runtime_error(
        "expected serve REQUEST_BYTES REPLY_BYTES, or call REQUEST_BYTES REPLY_BYTES PORT "
        "CALLS_PER_WRITE SECONDS");
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "echo_bench: " << error.what() << '\n';
  return 1;
}
