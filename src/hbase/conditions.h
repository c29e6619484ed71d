// The test of HBase's check-and-mutate, in the engine's terms.
#pragma once

#include "hbase/client.pb.h"
#include "hbasemodel/outcome.h"
#include "stele/scan_spec.h"
#include "stele/schema.h"

namespace stele::hbase {

// Fills a default `condition`.
Outcome ToCondition(const pb::Condition& given, const TableSchema& schema, Condition& condition);

}  // namespace stele::hbase
