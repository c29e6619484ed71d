// Reading only the rows that have changed. Both functions err towards reading a row again, which
// does no harm.
#pragma once

#include <chrono>
#include <span>
#include <string>

#include "mysqlsource/connection.h"
#include "records/source.h"

namespace stele::mysql {

// The one of `columns` that has this name in any letter case, if it can hold a time.
Result<ResultColumn> FindChangedColumn(std::span<const ResultColumn> columns,
                                       std::string_view name);

// SQL, for a session in UTC. It also passes rows whose column holds no time, such as NULL or 0.
std::string ChangedSince(const ResultColumn& column, std::chrono::milliseconds since);

// No change that a snapshot taken after this call lacks has an earlier time in `column`. It leaves
// the session in UTC.
Result<std::chrono::milliseconds> NextSince(Connection& connection, const ResultColumn& column,
                                            const records::Warn& warn);

}  // namespace stele::mysql
