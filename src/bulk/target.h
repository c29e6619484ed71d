// The first phase of a load: settling the schema that files are written for.
#pragma once

#include <optional>
#include <span>

#include "bulk/load.h"

namespace stele::bulk {

struct Target {
  // None if it is missing. It is then made last, once its files have shown where to cut it.
  std::optional<Table> table;
  // With the ids that it has, or that a missing table will get.
  TableSchema schema;
};

// Adds the families that the table lacks. kConflict if it is not what the records were made for.
Result<Target> PrepareTarget(const Database& db, const LoadOptions& options);

// An add must not revive a counter that has aged out, and only a read can tell if it has. So this
// refuses to add to counters that age, unless the tablets are empty or the rows are replaced.
Status CheckCounters(const TableSchema& schema, std::span<const TabletInfo> tablets,
                     const LoadOptions& options);

}  // namespace stele::bulk
