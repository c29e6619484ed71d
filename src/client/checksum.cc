#include <string>

#include "base/errors.h"
#include "base/hash.h"
#include "stele/replica.h"
#include "stele/table.h"

namespace stele {

// A sum, so that neither the order of families nor the cuts in a wide row matter.
Result<TableChecksum> Table::Checksum(const KeyRange& rows) const {
  TableChecksum sum;
  std::string last_row;
  for (const Result<Row>& row : Scan({.ranges = {rows},
                                .max_versions = kAllVersions,
                                .partial_rows = true,
                                .fill_cache = false})) {
    STELE_RETURN_IF_ERROR(row.status());
    if (row->key() != last_row) {
      ++sum.rows;
      last_row = row->key();
    }
    const uint64_t seed = Hash(row->key());
    for (const Cell& cell : *row) {
      ++sum.cells;
      const uint64_t column = Hash(cell.qualifier, Hash(cell.family, seed));
      sum.hash += Hash(cell.value, column + static_cast<uint64_t>(cell.timestamp));
    }
  }
  return sum;
}

}  // namespace stele
