// HBase's names for tables and regions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stele::hbase {

// HBase's `ns:t` is the path /ns/t, and its namespace `default` is the root.
struct TableName {
  std::string space;  // "default" for the root.
  std::string name;

  // From "ns:t" or "t". These two give nothing for a name that HBase's client would refuse, so a
  // table whose path is deeper, or has other letters, cannot be seen through HBase.
  static std::optional<TableName> Parse(std::string_view text);
  static std::optional<TableName> OfPath(std::string_view path);

  std::string Path() const;
  // Without "default:".
  std::string Text() const;
  bool operator==(const TableName&) const = default;
};

// `table,start,id.md5.`, where the id is the tablet's.
struct RegionName {
  std::string_view table;  // As TableName::Text.
  std::string_view start;
  uint64_t id = 0;

  // Refers to `text`, and does not check the hash, which may be absent. A replica's gives nothing.
  static std::optional<RegionName> Parse(std::string_view text);

  std::string Text() const;
  // The hash alone.
  std::string Encoded() const;
};

inline constexpr std::string_view kMetaTable = "hbase:meta";
inline constexpr std::string_view kMetaRegion = "hbase:meta,,1";
inline constexpr std::string_view kEncodedMetaRegion = "1588230740";

}  // namespace stele::hbase
