// A schema as the statement that makes it.
#pragma once

#include <string>
#include <string_view>

#include "stele/schema.h"

namespace stele::hql {

// Ends with ";\n". Settings that HQL cannot make are named in comments.
std::string CreateTableText(std::string_view name, const TableSchema& schema);

}  // namespace stele::hql
