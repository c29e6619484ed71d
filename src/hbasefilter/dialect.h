// HBase's filters as a Sieve, with the rest of what HBase does to a read's cells after deletes and
// retention: a time range per family, the count of versions, and a limit and offset per family.
#pragma once

#include <memory>
#include <string_view>

#include "sieve/sieve.h"

namespace stele::hbasefilter {

// Takes any bytes as SieveProgram::bytes, and does not keep them. What is malformed or past a limit
// is kInvalidArgument, and a filter or comparator that Stele lacks is kUnimplemented.
Result<std::unique_ptr<Sieve>> NewSieve(std::string_view program, bool reversed);

}  // namespace stele::hbasefilter
