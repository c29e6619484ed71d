// Loopback sockets with nothing between the test and the bytes. A failure throws.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "rpc/codec.h"

namespace stele::test {

template <typename... Values>
std::string Request(uint64_t call_id, rpc::Op op, const Values&... values) {
  Buffer request = rpc::NewRequest(op);
  rpc::Encoder{request}(values...);
  rpc::StampRequest(request, call_id, std::chrono::seconds(60), false);
  return std::string(request.view());
}

class RawSocket {
 public:
  // Holds a free port, which refuses connections until this or a Server listens on it.
  static RawSocket Reserve();
  static RawSocket ConnectTo(uint16_t port);

  RawSocket(RawSocket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  RawSocket& operator=(RawSocket&&) = delete;
  ~RawSocket();

  uint16_t port() const;
  std::string address() const { return "127.0.0.1:" + std::to_string(port()); }
  void Listen() const;
  RawSocket Accept() const;

  // Gives up quietly if the peer has closed.
  void Send(std::string_view bytes) const;
  void EndSending() const;
  // Empty if the peer closes first.
  std::optional<std::string> ReceiveFrame() const;
  std::string ExpectFrame() const;
  // The outcome in the next frame.
  Status ReceiveStatus() const { return rpc::Frame(ExpectFrame()).status(); }

 private:
  explicit RawSocket(int fd);
  bool ReceiveUpTo(size_t size, std::string& bytes) const;

  int fd_;
};

// Answers the next request with `result`.
inline void Answer(const RawSocket& peer, std::string_view result) {
  Buffer reply;
  const size_t start = rpc::BeginReply(reply, rpc::Frame(peer.ExpectFrame()).call_id());
  reply.Append(result);
  rpc::EndReply(reply, start, {});
  peer.Send(reply.view());
}

}  // namespace stele::test
