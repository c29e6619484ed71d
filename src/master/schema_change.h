// How a table's record takes on a schema.
#pragma once

#include "catalog/records.h"

namespace stele {

// The record of a new table, without its id. Any ids in `schema` are ignored, so it may be a copy
// of another table's.
Result<TableRecord> FirstSchema(const TableSchema& schema);

// `table` after Database::AlterTable with `edited`.
Result<TableRecord> NextSchema(const TableRecord& table, const TableSchema& edited);

}  // namespace stele
