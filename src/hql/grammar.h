// The parts of the parser. Those for a statement start after its first keywords.
#pragma once

#include "hql/ast.h"
#include "hql/token_reader.h"

namespace stele::hql {

// parse_schema.cc
CreateTable ParseCreateTable(TokenReader& in);
AlterTable ParseAlterTable(TokenReader& in);

// parse_where.cc
enum class WhereOf : uint8_t { kSelect, kDump, kDelete };
// What follows WHERE.
Where ParseWhere(TokenReader& in, WhereOf statement);
// `*` gives none.
std::vector<ColumnPattern> ParseColumns(TokenReader& in);

// parse_data.cc
Select ParseSelect(TokenReader& in);
Select ParseDump(TokenReader& in);
Insert ParseInsert(TokenReader& in);
Delete ParseDelete(TokenReader& in);
Load ParseLoad(TokenReader& in);

}  // namespace stele::hql
