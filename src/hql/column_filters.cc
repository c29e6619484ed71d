#include "hql/column_filters.h"

#include <utility>

namespace stele::hql {
namespace {

using Pattern = ColumnPattern::Kind;

Filter Combine(Filter::Kind kind, std::vector<Filter> filters) {
  if (filters.size() == 1) return std::move(filters[0]);
  return {.kind = kind, .children = std::move(filters)};
}

KeyRange QualifiersOf(const ColumnPattern& column) {
  if (column.kind == Pattern::kExact) return KeyRange::Only(column.qualifier);
  return column.kind == Pattern::kPrefix ? KeyRange::Prefix(column.qualifier) : KeyRange();
}

}  // namespace

Filter All(std::vector<Filter> filters) {
  std::erase_if(filters, [](const Filter& filter) { return filter.PassesEverything(); });
  return Combine(Filter::Kind::kAll, std::move(filters));
}

Filter Any(std::vector<Filter> filters) { return Combine(Filter::Kind::kAny, std::move(filters)); }

Columns ColumnsOf(const ColumnPattern& column) {
  return {std::string(column.family.text), QualifiersOf(column)};
}

Filter InColumn(const ColumnPattern& column, Filter test) {
  Filter qualifier;
  if (column.kind == Pattern::kRegexp) {
    qualifier = Filter::QualifierMatches(column.qualifier);
  } else if (column.kind != Pattern::kFamily) {
    qualifier = Filter::QualifierIn(QualifiersOf(column));
  }
  return All({Filter::FamilyIs(column.family.text), std::move(qualifier), std::move(test)});
}

}  // namespace stele::hql
