#include "grpcserver/wire.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "grpcserver/call.h"
#include "service/over_quota.h"

namespace stele::grpcserver {

using namespace std::chrono_literals;

constexpr int kResourceExhausted = 8;

Verdict::Verdict(Status outcome)
    : status(std::move(outcome)),
      number(IsOverQuota(status) ? kResourceExhausted : StatusNumber(status.code())) {}

Verdict Verdict::TooBig(std::string message) {
  Verdict verdict(Status(Code::kInvalidArgument, std::move(message)));
  verdict.number = kResourceExhausted;
  return verdict;
}

Verdict Verdict::NotGrpc(std::string_view http_status, std::string message) {
  Verdict verdict(Status(Code::kInvalidArgument, std::move(message)));
  verdict.http_status = http_status;
  return verdict;
}

bool IsGrpcContentType(std::string_view value) {
  value = value.substr(0, value.find_first_of("; "));
  return value == "application/grpc" || value == "application/grpc+proto";
}

Encoding ParseEncoding(std::string_view value) {
  if (value == "identity") return Encoding::kIdentity;
  if (value == "gzip") return Encoding::kGzip;
  return value == "deflate" ? Encoding::kDeflate : Encoding::kUnknown;
}

std::optional<Duration> ParseTimeout(std::string_view value) {
  constexpr size_t kMaxDigits = 8;
  constexpr std::string_view kLetters = "HMSmun";
  constexpr Duration kUnits[] = {1h, 1min, 1s, 1ms, 1us, 1ns};
  constexpr Duration kYear = 365 * 24h;
  if (value.size() < 2 || value.size() > kMaxDigits + 1) return std::nullopt;
  const size_t letter = kLetters.find(value.back());
  const std::optional<uint32_t> count = ParseExactly<uint32_t>(value.substr(0, value.size() - 1));
  if (letter == std::string_view::npos || !count) return std::nullopt;
  return *count > kYear / kUnits[letter] ? kYear : *count * kUnits[letter];
}

std::string PercentEncoded(std::string_view message) {
  constexpr size_t kMaxBytes = 4000;
  std::string encoded;
  for (size_t i = 0; i < message.size(); ++i) {
    const auto byte = static_cast<uint8_t>(message[i]);
    // The last character of UTF-8 may have three more bytes.
    const bool starts_character = !IsContinuation(message[i]);
    if (encoded.size() >= kMaxBytes + (starts_character ? 0 : 9)) return encoded + "...";
    // HTTP/2 forbids a space at either end of a value.
    const bool is_inner_space = byte == ' ' && i != 0 && i + 1 != message.size();
    if (is_inner_space || (byte > ' ' && byte <= '~' && byte != '%')) {
      encoded += message[i];
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

Result<size_t> Inflate(Encoding encoding, std::string_view compressed, size_t keep_bytes,
                       Buffer& out) {
  constexpr int kGzipWrapper = 16;
  const bool is_gzip = encoding == Encoding::kGzip;
  z_stream zlib{};
  if (inflateInit2(&zlib, MAX_WBITS + (is_gzip ? kGzipWrapper : 0)) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> cleanup(&zlib, inflateEnd);
  zlib.next_in = reinterpret_cast<const Bytef*>(compressed.data());
  zlib.avail_in = static_cast<uInt>(compressed.size());

  // The spare byte tells a message that just fits from one that does not.
  out.Clear();
  const size_t room = keep_bytes + 1;
  char* const start = out.Room(room);
  size_t size = 0;
  while (size <= kMaxRequestBytes) {
    const size_t offset = size % room;
    zlib.next_out = reinterpret_cast<Bytef*>(start + offset);
    zlib.avail_out = static_cast<uInt>(room - offset);
    const int result = inflate(&zlib, Z_NO_FLUSH);
    size += room - offset - zlib.avail_out;
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    if (result == Z_STREAM_END && zlib.avail_in == 0) break;
    // Gzip's members may follow one another.
    if (result == Z_STREAM_END && is_gzip && inflateReset(&zlib) == Z_OK) continue;
    if (result != Z_OK) return Invalid("the request cannot be decompressed");
  }
  if (size <= keep_bytes) out.EndAt(start + size);
  return size;
}

}  // namespace stele::grpcserver
