// gRPC calls that carry bytes. They use gRPC's C core, which compiles and loads faster than its C++
// wrapper, and starts no thread before the first channel.
#pragma once

#include <grpc/status.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"

struct grpc_channel;

namespace stele::etcd {

inline Instant Now() { return std::chrono::steady_clock::now(); }

// A connection of its own to HOST:PORT, never through a proxy, made on first use. Thread-safe.
class GrpcChannel {
 public:
  explicit GrpcChannel(const std::string& address);
  GrpcChannel(const GrpcChannel&) = delete;
  GrpcChannel& operator=(const GrpcChannel&) = delete;
  ~GrpcChannel();

  bool connecting() const;
  // It could not connect, and fails calls at once until its next try.
  bool failing() const;

 private:
  friend class GrpcCall;
  grpc_channel* channel_;
};

// One request, which is sent at most once, and its replies. For one thread. Dropping it cancels it.
class GrpcCall {
 public:
  struct Header {
    const char* name;
    const char* value;
  };
  struct Ending {
    grpc_status_code code;
    std::string message;
  };

  // With a deadline it has one reply, and with none a stream of them. `channel` outlives it, and
  // `method` and `header` are literals.
  GrpcCall(GrpcChannel& channel, const char* method, Header header, std::string_view request,
           std::optional<Instant> deadline);
  ~GrpcCall();

  // Nothing if no reply has come by `until`, or if the call has ended.
  std::optional<std::string> Next(Instant until);
  // Set once there will be no more replies.
  std::optional<Ending> ending() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stele::etcd
