#include "hbase/read_terms.h"

#include <type_traits>
#include <utility>

#include "base/errors.h"
#include "hbase/cell_block.h"
#include "hbasemodel/query.h"
#include "hbasemodel/request_attributes.h"

namespace stele::hbase {
namespace {

Outcome CheckFits(std::string_view family) {
  if (family.size() <= kMaxFamilyBytes) return {};
  return Invalid("the name of column family {} is over HBase's limit of {} bytes", Quoted(family),
                 kMaxFamilyBytes);
}

template <typename Read>
Outcome ToSpec(const Read& read, bool reversed, const TableSchema& schema, ScanSpec& spec) {
  for (const pb::NameBytesPair& attribute : read.attribute()) {
    STELE_RETURN_IF_THROWN(CheckAttribute(attribute.name(), attribute.value()));
  }
  Query query{.max_versions = read.max_versions(),
              .filter = read.filter(),
              .store_offset = read.store_offset(),
              .reversed = reversed,
              .cache_blocks = read.cache_blocks(),
              .is_scan = std::is_same_v<Read, pb::Scan>};
  if (read.has_store_limit()) query.store_limit = read.store_limit();
  for (const pb::Column& column : read.column()) {
    STELE_RETURN_IF_THROWN(CheckFamily(column.family(), schema));
    if (column.qualifier().empty()) query.columns.push_back(Columns::Of(column.family()));
    for (const std::string& qualifier : column.qualifier()) {
      query.columns.push_back(Columns::Only(column.family(), qualifier));
    }
  }
  if (query.columns.empty()) {
    for (const Family& family : schema.families) STELE_RETURN_IF_THROWN(CheckFits(family.name));
  }
  STELE_RETURN_IF_THROWN(ToTimeRange(read.time_range(), query.time));
  for (const pb::ColumnFamilyTimeRange& own : read.cf_time_range()) {
    TimeRange& time = query.family_times.emplace_back(own.column_family(), TimeRange()).second;
    STELE_RETURN_IF_THROWN(ToTimeRange(own.time_range(), time));
  }
  return ToScanSpec(std::move(query), schema, spec);
}

}  // namespace

Outcome ToSpec(const pb::Get& get, const TableSchema& schema, ScanSpec& spec) {
  if (get.closest_row_before()) {
    return {Exception::kUnknownProtocol,
            "Stele does not support closest_row_before; use a reversed scan"};
  }
  STELE_RETURN_IF_THROWN(ToSpec(get, false, schema, spec));
  if (get.existence_only()) spec.cell_limit = 1;
  return {};
}

Outcome ToSpec(const pb::Scan& scan, const TableSchema& schema, ScanSpec& spec) {
  return ToSpec(scan, scan.reversed(), schema, spec);
}

Outcome ToTimeRange(const pb::TimeRange& given, TimeRange& range) {
  const auto from = static_cast<int64_t>(given.from());
  const int64_t to = given.has_to() ? static_cast<int64_t>(given.to()) : kMaxTimestamp;
  if (from < 0 || to < from) return Invalid("there is no range of time from {} to {}", from, to);
  range = HalfOpen(from, to);
  return {};
}

Outcome CheckFamily(std::string_view family, const TableSchema& schema) {
  if (schema.FindFamily(family) != nullptr) return CheckFits(family);
  return {Exception::kNoSuchColumnFamily,
          fmt::format("the table has no column family {}", Quoted(family))};
}

}  // namespace stele::hbase
