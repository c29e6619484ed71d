// What a Get or a Scan asks for, in the engine's terms.
#pragma once

#include "hbase/client.pb.h"
#include "hbasemodel/outcome.h"
#include "stele/scan_spec.h"
#include "stele/schema.h"

namespace stele::hbase {

// These fill a default `spec`, but for its rows.
Outcome ToSpec(const pb::Get& get, const TableSchema& schema, ScanSpec& spec);
Outcome ToSpec(const pb::Scan& scan, const TableSchema& schema, ScanSpec& spec);

Outcome ToTimeRange(const pb::TimeRange& given, TimeRange& range);
Outcome CheckFamily(std::string_view family, const TableSchema& schema);

}  // namespace stele::hbase
