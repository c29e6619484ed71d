// HBase's filters as a Sieve, with the rest of what HBase does to a read's cells after deletes and
// retention: a time range per family, the count of versions, and a limit and offset per family.
#pragma once

#include <memory>
#include <string_view>

#include "sieve/sieve.h"

namespace stele::hbasefilter {

// A sieve that judges cells counts versions itself, and must be shown them all.
// Takes any bytes as an encoded Program, and does not keep them. What is malformed or past a limit
// is kInvalidArgument, and a filter or comparator that Stele lacks is kUnimplemented.
Result<std::unique_ptr<Sieve>> NewSieve(std::string_view program, bool reversed);

struct FilterFacts {
  // If not, it takes or leaves whole rows, and need not be shown versions that are not returned.
  bool judges_cells = false;
  bool wants_whole_rows = false;  // HBase's hasFilterRow.
};
// Checks a serialized Filter message, and fails as NewSieve would.
Result<FilterFacts> Examine(std::string_view filter);

}  // namespace stele::hbasefilter
