// Columns as filters. A tree without needless levels lets the engine see what it can skip.
#pragma once

#include <vector>

#include "hql/ast.h"
#include "stele/filter.h"

namespace stele::hql {

Filter All(std::vector<Filter> filters);
Filter Any(std::vector<Filter> filters);

// For a regexp, its whole family.
Columns ColumnsOf(const ColumnPattern& column);
// Passes the cells of `column` that pass `test`.
Filter InColumn(const ColumnPattern& column, Filter test = {});

}  // namespace stele::hql
