// What HBase's Get and Scan have in common.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hbasemodel/outcome.h"
#include "stele/scan_spec.h"
#include "stele/schema.h"

namespace stele::hbase {

struct Query {
  std::vector<Columns> columns;  // None means all.
  // In milliseconds. A family's own range replaces `time`.
  TimeRange time;
  std::vector<std::pair<std::string, TimeRange>> family_times;
  uint32_t max_versions = 1;
  std::string_view filter;  // A serialized Filter message. Empty if there is none.
  // Of each family in each row.
  std::optional<uint32_t> store_limit;
  uint32_t store_offset = 0;
  bool reversed = false;
  bool cache_blocks = true;
  bool is_scan = false;  // Only a scan has a use for indexes.
};

// HBase's range from `from` up to but not including `to`. Its default, from 0 to the greatest
// number, is all of time.
TimeRange HalfOpen(int64_t from, int64_t to);

// Fills a default `spec` but for its ranges and limits. It takes a sieve only if the query needs
// one, and a query with no columns and no filter costs no allocation.
Outcome ToScanSpec(Query query, const TableSchema& schema, ScanSpec& spec);

// HBase's hasFilterRow, of a Query::filter. With such a filter HBase never cuts a row into parts.
bool WantsWholeRows(std::string_view filter);
// For a scan that sets `batch`, which HBase's server refuses with such a filter.
Outcome CheckBatch(std::string_view filter);

}  // namespace stele::hbase
