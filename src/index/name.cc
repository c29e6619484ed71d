#include "index/name.h"

namespace stele::index {

std::vector<Name> NamesIn(const TableSchema& schema, const AccessGroup& group) {
  std::vector<Name> names;
  for (const Family& family : schema.families) {
    if (family.group != group.name) continue;
    if (family.value_index) names.push_back({family.id, Kind::kValue});
    if (family.qualifier_index) names.push_back({family.id, Kind::kQualifier});
    if (family.spatial_index) {
      names.push_back({family.id, Kind::kSpatial, static_cast<uint8_t>(family.dimensions)});
    }
  }
  return names;
}

}  // namespace stele::index
