// What the server says of its tables.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "mysqlsource/connection.h"

namespace stele::mysql {

struct TableFacts {
  std::vector<std::string> invisible_columns;
  // The primary key, or else the first unique index whose columns cannot be NULL.
  std::vector<std::string> key;
  std::string engine;  // Empty for a view.
  bool has_snapshots = false;
  uint64_t estimated_rows = 0;
};

// They are all empty if the user sees no such table.
Result<TableFacts> DescribeTable(Connection& connection, std::string_view database,
                                 std::string_view table);

// What `columns` call the columns of `key`. None unless they have them all, and all come from one
// table: in a join, or beside an expression, one key could have several different rows.
std::vector<std::string> KeyAmong(std::span<const ResultColumn> columns,
                                  std::span<const std::string> key);

}  // namespace stele::mysql
