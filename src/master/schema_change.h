// How a table's record takes on a schema.
#pragma once

#include "catalog/records.h"

namespace stele {

// The record of a new table. Any ids in `schema` are ignored, so it may be a copy of another
// table's.
Result<TableRecord> FirstSchema(TableId table, const TableSchema& schema);

// `table` after Database::AlterTable with `edited`.
Result<TableRecord> NextSchema(const TableRecord& table, const TableSchema& edited);

// kFailedPrecondition if the table is protected (model/protection.h). `what` is it or its family.
Status CheckDroppable(const TableSchema& schema, std::string_view what);

}  // namespace stele
