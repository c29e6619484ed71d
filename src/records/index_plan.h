// Which indexes an import's new families get, and which fields go to the families that have one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "records/mapping.h"

namespace stele::records {

// The last step in making `mapping`.
Status PlanIndexes(const Outline& outline, const std::optional<TargetTable>& table,
                   const Warn& warn, Mapping& mapping);

// Each of its indexes, as HQL names it.
std::vector<std::string> IndexClauses(const TableSchema& schema);

}  // namespace stele::records
