#include "hbasethrift/arguments.h"

#include <algorithm>

#include "base/errors.h"
#include "hbasethrift/errors.h"
#include "stele/limits.h"
#include "stele/row.h"

namespace stele::hbasethrift {
namespace {

void RefuseLabels(const thriftapi::Attributes& attributes) {
  if (attributes.contains("VISIBILITY")) Throw(hbase::Unsupported("visibility labels"));
}

}  // namespace

Column::Column(std::string_view text) {
  const size_t colon = text.find(':');
  family = text.substr(0, colon);
  is_family = colon == std::string_view::npos;
  if (!is_family) qualifier = text.substr(colon + 1);
}

Column Column::Qualified(std::string_view text) {
  const Column column(text);
  if (column.is_family) {
    throw BadArgument(fmt::format("column {} has no ':' and qualifier", Quoted(text)));
  }
  return column;
}

hbase::TableName ParseTableName(std::string_view text) {
  std::optional<hbase::TableName> name = hbase::TableName::Parse(text);
  if (!name) throw BadArgument(fmt::format("{} is not a table's name", Quoted(text)));
  return *std::move(name);
}

void CheckRow(std::string_view row) {
  if (row.empty()) throw BadArgument("Row length is 0");
  if (row.size() > kMaxRowKeyBytes) {
    throw BadArgument(fmt::format("Row length {} is > {}", row.size(), kMaxRowKeyBytes));
  }
}

void CheckTimestamp(Timestamp timestamp) {
  if (timestamp < 0) throw BadArgument(fmt::format("timestamp {} is negative", timestamp));
}

void CheckReadAttributes(const thriftapi::Attributes& attributes) {
  if (attributes.empty()) return;
  RefuseLabels(attributes);
  const auto raw = attributes.find("_raw_");
  if (raw != attributes.end() && raw->second != std::string(1, '\0')) {
    Throw(hbase::Unsupported("raw scans"));
  }
}

std::optional<std::chrono::microseconds> CheckWriteAttributes(
    const thriftapi::Attributes& attributes) {
  if (attributes.empty()) return std::nullopt;
  RefuseLabels(attributes);
  const auto ttl = attributes.find("_ttl");
  if (ttl == attributes.end()) return std::nullopt;
  const std::optional<int64_t> millis = DecodeInt64(ttl->second);
  if (!millis || *millis < 0) throw BadArgument("_ttl must be 8 bytes, and not negative");
  // HBase keeps a cell through the last millisecond of its time.
  constexpr int64_t kMicrosPerMilli = 1000;
  if (*millis >= kMaxTimestamp / kMicrosPerMilli) return std::nullopt;
  return std::chrono::milliseconds(*millis + 1);
}

}  // namespace stele::hbasethrift
