// What a value index can do for one of HBase's filters.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "stele/scan_spec.h"
#include "stele/schema.h"

namespace stele::hbasefilter {

// ScanSpec::row_conditions that the table's value indexes can serve, and that change no answer of a
// scan of `columns` whose sieve runs `filter` and is shown every version. There may be none.
// REQUIRES: Examine accepts the filter.
std::vector<Filter> RowConditionsOf(std::string_view filter, std::span<const Columns> columns,
                                    const TableSchema& schema);

}  // namespace stele::hbasefilter
