#include "hbase/part_count.h"

#include <span>

#include "base/errors.h"
#include "base/proto_fields.h"

namespace stele::hbase {
namespace {

// False if it is malformed. Stops once `count` is over the limit.
bool Count(std::string_view message, std::span<const int> path, size_t& count) {
  ByteReader bytes(message);
  for (proto::Field field; count <= kMaxParts && proto::ReadField(bytes, field);) {
    if ((field.tag & 7) != proto::kDelimited) continue;
    ++count;
    const bool is_on_path = !path.empty() && static_cast<int>(field.tag >> 3) == path.front();
    if (is_on_path && !Count(field.bytes, path.subspan(1), count)) return false;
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
