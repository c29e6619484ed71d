// Turns the tests on columns into the row conditions of a scan.
#pragma once

#include "hql/ast.h"
#include "hql/context.h"
#include "stele/scan_spec.h"

namespace stele::hql {

// Sets `row_conditions` and `nearest`.
Status PlanMatches(const Context& context, const Target& target, const Where& where,
                   ScanSpec& spec);

// Refuses a family that the table lacks, or whose values cannot be tested.
Result<const Family*> FindTestedFamily(const Context& context, const Target& target,
                                       const ColumnPattern& column);

}  // namespace stele::hql
