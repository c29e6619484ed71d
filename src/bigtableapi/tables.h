// A table's schema as Bigtable has it. A refusal is kInvalidArgument, or kUnimplemented for what
// Bigtable has and Stele does not.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stele/schema.h"
#include "stele/status.h"

namespace stele::bigtable {

namespace pb {  // In bigtableapi/admin.pb.h.
class ColumnFamily;
class Table;
}  // namespace pb

// The attribute of a restored table that holds its RestoreInfo.
inline constexpr const char* kRestoreInfo = "bigtable.restore_info";

// The schema of a new table: its granularity, families (in the order of their names), deletion
// protection and row key schema. Looks at nothing else, and leaves names unchecked.
Result<TableSchema> SchemaOf(const pb::Table& table);
// Sets those fields of `table`, for any schema, also one that Bigtable's API did not make. A
// counter shows as a plain family.
void Describe(const TableSchema& schema, pb::Table& table);

inline bool IsAggregate(FamilyKind kind) {
  return kind != FamilyKind::kPlain && kind != FamilyKind::kCounter;
}

// A HyperLogLog aggregate is kUnimplemented.
Result<FamilyKind> KindOf(const pb::ColumnFamily& given);
// A new family.
Result<Family> FamilyOf(std::string_view name, const pb::ColumnFamily& given);

// Updates a family's value_type. It cannot become or cease to be an aggregate, or become another.
// Any other type is only kept, to be shown: values are not checked against it.
Status SetValueType(const pb::ColumnFamily& given, Family& family);

// Gives a table the row key schema of `given`. One that it has can only be removed, if
// `may_remove`.
Status SetRowKeySchema(const pb::Table& given, bool may_remove, TableSchema& schema);
// No family may be given such a name.
bool IsRowKeyField(const TableSchema& schema, std::string_view name);

// Small tablets are merged in time, so the rows at which a table was first split are kept in its
// schema: all of them if they fit in 32 KiB, and otherwise an evenly spaced choice.
void SetInitialSplits(std::vector<std::string> splits, TableSchema& schema);
// Ascending, distinct and not empty. SampleRowKeys returns these, and the bounds of the tablets.
std::vector<std::string> InitialSplits(const TableSchema& schema);

}  // namespace stele::bigtable
