// A table's schema as HBase has it: maps of strings, which come back as they were given.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hbasemodel/outcome.h"
#include "stele/schema.h"

namespace stele::hbase {

struct FamilyDescriptor {
  std::string name;
  Attributes values;  // VERSIONS, TTL and so on. One that is absent has HBase's default.
  Attributes configuration;
};

struct TableDescriptor {
  std::vector<FamilyDescriptor> families;
  Attributes values;
  Attributes configuration;
};

// For any table, also one that HBase did not make. Families come in the order of their names.
TableDescriptor DescriptorOf(const TableSchema& schema);
// Makes `schema` say what the descriptor does, and leaves alone what HBase has no word for. It is a
// table's present schema, or for a new table NewSchema().
Outcome ApplyDescriptor(const TableDescriptor& descriptor, TableSchema& schema);
TableSchema NewSchema();

// These are cheap enough for each request.
// A disabled table is closed to HBase's clients alone.
bool IsDisabled(const TableSchema& schema);
// For a mutation that does not say.
Durability DefaultDurability(const TableSchema& schema);
// What to give a Mutation or a ScanSpec, so that its timestamps are HBase's.
inline std::optional<TimeUnit> ClientUnit(const TableSchema& schema) {
  if (schema.unit == TimeUnit::kMilliseconds || schema.unit == TimeUnit::kRaw) return std::nullopt;
  return TimeUnit::kMilliseconds;
}

}  // namespace stele::hbase
