// A schema's version is its table's id, followed by 32 bits that count the table's schemas. So a
// schema read from one table is never taken for that of another, which has since got its name.
#pragma once

#include <cstdint>

#include "model/ids.h"

namespace stele {

// What a table's first version is 1 more than.
constexpr uint64_t VersionBeforeFirst(TableId table) { return uint64_t{table} << 32; }
// 1 for the schema that a table was created with.
constexpr uint32_t OrdinalOf(uint64_t version) { return static_cast<uint32_t>(version); }
constexpr bool AreOfOneTable(uint64_t version, uint64_t other) {
  return version - OrdinalOf(version) == other - OrdinalOf(other);
}

}  // namespace stele
