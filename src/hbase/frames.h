// The frames of HBase's RPC. Fixed-width numbers are big-endian, and a delimited message follows
// its length as a varint.
//
//   connection:  "HBas" | version, 1 byte | authentication, 1 byte | size | ConnectionHeader
//   request:     size | delimited RequestHeader  | delimited message, if any | cells
//   response:    size | delimited ResponseHeader | delimited message, unless it threw | cells
//
// A size is 4 bytes, and counts what follows it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "hbase/rpc.pb.h"
#include "hbasemodel/outcome.h"

namespace stele::hbase {

inline constexpr size_t kPreambleBytes = 6;
inline constexpr size_t kSizeBytes = 4;
inline constexpr size_t kMaxRequestFrameBytes = kSizeBytes + (size_t{256} << 20);
// For the header of a connection or a request, either of which may carry attributes.
inline constexpr size_t kMaxHeaderBytes = size_t{1} << 20;
// A response with this id is to a preamble, or about the whole connection.
inline constexpr uint32_t kNoCall = UINT32_MAX;

// Of the frame that `bytes` start with, its size included. 0 until that has arrived.
inline size_t FrameBytes(std::string_view bytes) {
  if (bytes.size() < kSizeBytes) return 0;
  return kSizeBytes + __builtin_bswap32(LoadFixed<uint32_t>(bytes.begin()));
}

// Returns what follows the header, or nothing if `frame` does not start with a whole, sound one.
std::optional<std::string_view> ParseRequestHeader(std::string_view frame,
                                                   pb::RequestHeader& header);

struct RequestBody {
  std::string_view message;
  std::string_view cells;
};
// Nothing unless `rest` is just what the header says that it is.
std::optional<RequestBody> ParseRequestBody(const pb::RequestHeader& header, std::string_view rest);

// These append to `out`.
void AddResponse(uint32_t call_id, std::string_view message, std::string_view cells, Buffer& out);
void AddException(uint32_t call_id, const Outcome& thrown, Buffer& out);
// The answer to the preamble `Securi`.
void AddSecurityIsOff(Buffer& out);
// For a client that has begun SASL, which has frames of its own.
void AddSaslFailure(const Outcome& thrown, Buffer& out);

}  // namespace stele::hbase
