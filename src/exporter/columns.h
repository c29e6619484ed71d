// The columns that a CSV file must name before its first row.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "exporter/part_writer.h"
#include "records/source.h"

namespace stele::exporter {

// With the key, as many as a spreadsheet has.
inline constexpr size_t kMaxCsvColumns = 16383;

// Those of `spec.columns` in that order, where a whole family stands for the columns that a scan of
// keys finds in it. If there are none, all that it finds, with the main family first.
Result<std::vector<records::FieldName>> FindCsvColumns(const Table& table, ScanSpec spec,
                                                       std::span<const Part> parts,
                                                       uint32_t threads);

}  // namespace stele::exporter
