// Changing a schema exactly once, among rivals and through tries whose outcome is unknown.
#pragma once

#include <functional>

#include "stele/schema.h"
#include "stele/status.h"

namespace stele::bigtable {

struct Alteration {
  std::function<Result<TableSchema>()> load;
  std::function<Status(TableSchema&)> edit;
  std::function<Status(const TableSchema&)> store;  // As AdminService::AlterTable.
};

// Starts again after kConflict or kOutcomeUnknown, and returns the schema once it is in force.
Result<TableSchema> AlterOnce(const Alteration& alteration);

}  // namespace stele::bigtable
