// A family's GcRule as a Retention, and back.
#pragma once

#include "bigtableapi/admin.pb.h"
#include "stele/schema.h"
#include "stele/status.h"

namespace stele::bigtable {

// Gives `family` the rule of `given`, or none if that has none. A refusal is kInvalidArgument.
Status SetGcRule(const pb::ColumnFamily& given, Family& family);

// Exactly the rule that was set, unless another interface has since changed what the family keeps.
// Then it is that retention, with any limit too large for a GcRule cut to the largest that fits.
void DescribeGcRule(const Family& family, pb::ColumnFamily& described);

}  // namespace stele::bigtable
