#include "hbasethrift/arguments.h"

#include <algorithm>

#include "base/errors.h"
#include "hbasemodel/request_attributes.h"
#include "hbasethrift/errors.h"
#include "stele/limits.h"

namespace stele::hbasethrift {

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
  for (const auto& [name, value] : attributes) Check(hbase::CheckAttribute(name, value));
}

std::optional<std::chrono::microseconds> CheckWriteAttributes(
    const thriftapi::Attributes& attributes) {
  std::optional<std::chrono::microseconds> ttl;
  for (const auto& [name, value] : attributes) {
    Check(name == hbase::kTtlAttribute ? hbase::ReadTtl(value, ttl)
                                       : hbase::CheckAttribute(name, value));
  }
  return ttl;
}

}  // namespace stele::hbasethrift
