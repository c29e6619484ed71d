// A table's schema as HBase has it: maps of strings, which come back as they were given.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hbasemodel/outcome.h"
#include "stele/schema.h"

namespace stele::hbase {

struct FamilyDescriptor {
  std::string name;
  Attributes values;  // VERSIONS, TTL and so on. One that is absent has HBase's default.
  Attributes configuration;

  bool operator==(const FamilyDescriptor&) const = default;
};

struct TableDescriptor {
  std::vector<FamilyDescriptor> families;
  Attributes values;
  Attributes configuration;

  // Null if there is none.
  FamilyDescriptor* FindFamily(std::string_view name);
  // To HBase, a table's values and its configuration are one.
  Attributes Settings() const;
  bool operator==(const TableDescriptor&) const = default;
};

// For any table, also one that HBase did not make. Families come in the order of their names,
// less any with a name that HBase's client would refuse.
TableDescriptor DescriptorOf(const TableSchema& schema);
// Makes `schema` say what the descriptor does, and leaves alone what HBase has no word for. It is a
// table's present schema, or for a new table NewSchema().
Outcome ApplyDescriptor(const TableDescriptor& descriptor, TableSchema& schema);
TableSchema NewSchema();
void SetDisabled(bool is_disabled, TableSchema& schema);

// These are cheap enough for each request.
// A disabled table is closed to HBase's clients alone.
bool IsDisabled(const TableSchema& schema);
// Fails if the table is READONLY, which also binds HBase's clients alone.
Outcome CheckWritable(const TableSchema& schema);
// For a mutation that does not say.
Durability DefaultDurability(const TableSchema& schema);
// What to give a Mutation or a ScanSpec, so that its timestamps are HBase's.
inline std::optional<TimeUnit> ClientUnit(const TableSchema& schema) {
  if (schema.unit == TimeUnit::kMilliseconds || schema.unit == TimeUnit::kRaw) return std::nullopt;
  return TimeUnit::kMilliseconds;
}

}  // namespace stele::hbase
