#pragma once

#include <cstdint>
#include <vector>

#include "model/ids.h"
#include "stele/schema.h"

namespace stele::index {

enum class Kind : uint8_t { kValue = 0, kQualifier = 1, kSpatial = 2 };

// Which index. It says all that the entries depend on, so one that is dropped and added again can
// use what files still have of it.
struct Name {
  FamilyId family = 0;
  Kind kind = Kind::kValue;
  uint8_t dimensions = 0;  // Of a spatial one.

  auto operator<=>(const Name&) const = default;
};

// Those of one access group, sorted. REQUIRES: the schema has its ids.
std::vector<Name> NamesIn(const TableSchema& schema, const AccessGroup& group);

}  // namespace stele::index
