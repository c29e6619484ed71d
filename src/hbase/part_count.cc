#include "hbase/part_count.h"

#include <span>

#include "base/coding.h"
#include "base/errors.h"

namespace stele::hbase {
namespace {

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

// False if it is malformed. Stops once `count` is over the limit.
bool Count(std::string_view message, std::span<const int> path, size_t& count) {
  ByteReader bytes(message);
  while (!bytes.empty() && count <= kMaxParts) {
    const auto tag = static_cast<uint32_t>(bytes.Varint());
    const uint32_t type = tag & 7;
    if (type == kDelimited) {
      ++count;
      const std::string_view part = bytes.String();
      const bool is_on_path = !path.empty() && static_cast<int>(tag >> 3) == path.front();
      if (is_on_path && !Count(part, path.subspan(1), count)) return false;
    } else if (type == kVarint) {
      bytes.Varint();
    } else if (type == kFixed64 || type == kFixed32) {
      bytes.Bytes(type == kFixed64 ? 8 : 4);
    } else {
      return false;
    }
  }
  return bytes.ok();
}

}  // namespace

Outcome CheckPartCount(std::string_view message, std::initializer_list<int> path) {
  if (message.size() <= 2 * kMaxParts) return {};
  size_t count = 0;
  if (!Count(message, path, count)) return Invalid("the request is malformed");
  if (count <= kMaxParts) return {};
  return {Exception::kRequestTooBig,
          fmt::format("a request is over the limit of {} parts", kMaxParts)};
}

}  // namespace stele::hbase
