#include "hbasemodel/request_attributes.h"

#include <algorithm>

#include "base/errors.h"
#include "model/time_scale.h"
#include "stele/row.h"

namespace stele::hbase {

Outcome CheckAttribute(std::string_view name, std::string_view value) {
  if (name == "_raw_" && !value.starts_with('\0')) return Unsupported("raw scans");
  if (name == "VISIBILITY") return Unsupported("visibility labels");
  if (name == "acl") return Unsupported("access control lists on cells");
  return {};
}

Outcome ReadTtl(std::string_view value, std::optional<std::chrono::microseconds>& ttl) {
  const std::optional<int64_t> millis = DecodeInt64(value);
  if (!millis) return Invalid("attribute {} has {} bytes, not 8", kTtlAttribute, value.size());
  ttl.reset();
  // HBase still shows a cell during the millisecond in which its time runs out.
  if (*millis != kMaxTimestamp) {
    ttl.emplace(std::max<int64_t>(Saturate((WideNanos{*millis} + 1) * 1000), 1));
  }
  return {};
}

}  // namespace stele::hbase
