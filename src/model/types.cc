// The small functions of the public value types.
#include <fmt/core.h>

#include <algorithm>

#include "stele/filter.h"
#include "stele/scan_spec.h"
#include "stele/schema.h"

namespace stele {

KeyRange KeyRange::Prefix(std::string_view prefix) {
  // npos + 1 is 0: nothing lies above a prefix that is all 0xFF.
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xff') + 1));
  if (!end.empty()) end.back() = static_cast<char>(static_cast<unsigned char>(end.back()) + 1);
  return {std::string(prefix), std::move(end)};
}

KeyRange KeyRange::Intersect(const KeyRange& other) const {
  const bool own_end = other.end.empty() || (!end.empty() && end < other.end);
  return {std::max(start, other.start), own_end ? end : other.end};
}

bool Retention::Uses(Kind wanted) const {
  return kind == wanted ||
         std::ranges::any_of(rules, [wanted](const Retention& rule) { return rule.Uses(wanted); });
}

const Family* TableSchema::FindFamily(std::string_view name) const {
  const auto found = std::ranges::find(families, name, &Family::name);
  return found == families.end() ? nullptr : &*found;
}

const AccessGroup* TableSchema::FindGroup(std::string_view name) const {
  const auto found = std::ranges::find(groups, name, &AccessGroup::name);
  return found == groups.end() ? nullptr : &*found;
}

Filter Filter::All(std::vector<Filter> filters) {
  return {.kind = Kind::kAll, .children = std::move(filters)};
}
Filter Filter::Any(std::vector<Filter> filters) {
  return {.kind = Kind::kAny, .children = std::move(filters)};
}

Filter Filter::Not(Filter filter) {
  Filter negation{.kind = Kind::kNot};
  negation.children.push_back(std::move(filter));
  return negation;
}

Filter Filter::RowMatches(std::string_view pattern) {
  return {.kind = Kind::kRowMatches, .text = std::string(pattern)};
}
Filter Filter::FamilyIs(std::string_view family) {
  return {.kind = Kind::kFamilyIs, .text = std::string(family)};
}
Filter Filter::QualifierMatches(std::string_view pattern) {
  return {.kind = Kind::kQualifierMatches, .text = std::string(pattern)};
}
Filter Filter::QualifierIn(KeyRange qualifiers) {
  return {.kind = Kind::kQualifierIn, .range = std::move(qualifiers)};
}
Filter Filter::ValueMatches(std::string_view pattern) {
  return {.kind = Kind::kValueMatches, .text = std::string(pattern)};
}
Filter Filter::ValueIn(KeyRange values) {
  return {.kind = Kind::kValueIn, .range = std::move(values)};
}
Filter Filter::CellsBetween(CellPosition from, CellPosition to) {
  return {.kind = Kind::kCellsBetween, .bounds = {std::move(from), std::move(to)}};
}
Filter Filter::Intersects(std::string_view shape) {
  return {.kind = Kind::kIntersects, .text = std::string(shape)};
}
Filter Filter::Within(std::string_view shape) {
  return {.kind = Kind::kWithin, .text = std::string(shape)};
}
Filter Filter::WithinMetres(double longitude, double latitude, double metres) {
  return {.kind = Kind::kWithinMetres,
          .text = fmt::format("POINT({} {})", longitude, latitude),
          .number = metres};
}
Filter Filter::NotAShape(uint32_t dimensions) {
  return {.kind = Kind::kNotAShape, .number = static_cast<double>(dimensions)};
}
Filter Filter::InFamily(std::string_view family, Filter test) {
  Filter both = All({FamilyIs(family)});
  both.children.push_back(std::move(test));
  return both;
}

Condition Condition::Exists(std::string_view family, std::string_view qualifier) {
  Condition condition;
  condition.read.columns.push_back(Columns::Only(family, qualifier));
  return condition;
}

Condition Condition::Absent(std::string_view family, std::string_view qualifier) {
  Condition condition = Exists(family, qualifier);
  condition.expect_cells = false;
  return condition;
}

Condition Condition::Equals(std::string_view family, std::string_view qualifier,
                            std::string_view value) {
  Condition condition = Exists(family, qualifier);
  condition.read.filter = Filter::ValueIs(value);
  return condition;
}

}  // namespace stele
