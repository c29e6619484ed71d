// What gRPC lays over HTTP/2: the prefix of a message, compression, timeouts and statuses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/clock.h"
#include "stele/status.h"

namespace stele::grpcserver {

// A message is:  whether it is compressed, 1 byte | its size, 4 bytes, big-endian | its bytes
inline constexpr size_t kPrefixBytes = 5;
inline constexpr size_t kMaxRequestBytes = size_t{256} << 20;

enum class Encoding : uint8_t { kIdentity, kGzip, kDeflate, kUnknown };
inline constexpr std::string_view kAcceptedEncodings = "identity,deflate,gzip";

// How a call ends. Unlike a Status, it can say all that gRPC and HTTP can.
struct Verdict {
  Verdict() = default;
  Verdict(Status outcome);
  static Verdict TooBig(std::string message);
  static Verdict NotGrpc(std::string_view http_status, std::string message);

  Status status;
  int number = 0;  // gRPC's.
  std::string_view http_status = "200";
};

bool IsGrpcContentType(std::string_view value);
Encoding ParseEncoding(std::string_view value);
// Nothing if it is malformed. At most a year, so that it can be added to the time.
std::optional<Duration> ParseTimeout(std::string_view value);
// For grpc-message. A long one is cut, since clients fail a call whose trailers pass 8 KiB.
std::string PercentEncoded(std::string_view message);

// Returns the inflated size, or stops at some size over kMaxRequestBytes. Unless that is over
// `keep_bytes`, `out` then holds the message. REQUIRES: `encoding` is kGzip or kDeflate.
Result<size_t> Inflate(Encoding encoding, std::string_view compressed, size_t keep_bytes,
                       Buffer& out);

}  // namespace stele::grpcserver
