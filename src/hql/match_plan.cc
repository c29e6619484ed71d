// Each test joined by AND is a condition of its own, since different cells may meet them. But the
// bounds on one column make an interval, as those on ROW do.
#include "hql/match_plan.h"

#include <algorithm>
#include <utility>

#include "geometry/predicate.h"
#include "geometry/ruler.h"
#include "hql/column_filters.h"
#include "stele/limits.h"

namespace stele::hql {
namespace {

using Pattern = ColumnPattern::Kind;
using Test = Match::Kind;

KeyRange ValuesOf(const Interval<Text>& interval) {
  KeyRange range;
  if (interval.lower) {
    const auto& [comparison, value] = *interval.lower;
    if (comparison == Comparison::kStartsWith) return KeyRange::Prefix(value.text);
    range.start =
        comparison == Comparison::kGreater ? KeyRange::After(value.text) : std::string(value.text);
  }
  if (interval.upper) {
    const auto& [comparison, value] = *interval.upper;
    range.end =
        comparison == Comparison::kLess ? std::string(value.text) : KeyRange::After(value.text);
    // Nothing is below '', but an empty end would be no bound.
    if (range.end.empty()) return {KeyRange::After({}), KeyRange::After({})};
  }
  return range;
}

bool IsOneBound(const Match& match) {
  const auto& [lower, upper, offset] = match.values;
  return match.kind == Test::kValues && lower.has_value() != upper.has_value();
}

struct BoundedColumn {
  const ColumnPattern* column;
  const Family* family;
  KeyRange values;
};

class MatchPlanner {
 public:
  MatchPlanner(const Context& context, const Target& target, ScanSpec& spec)
      : context_(context), target_(target), spec_(spec) {}

  Status Plan(const Where& where) && {
    for (const std::vector<Match>& alternatives : where.matches) {
      std::vector<Filter> tests;
      for (const Match& match : alternatives) {
        STELE_ASSIGN_OR_RETURN(const Family* family,
                               FindTestedFamily(context_, target_, match.column));
        STELE_ASSIGN_OR_RETURN(Filter test, TestOf(match, *family));
        if (alternatives.size() == 1 && IsOneBound(match)) {
          Narrow(match.column, *family, test.range);
        } else {
          tests.push_back(InColumn(match.column, std::move(test)));
        }
      }
      if (!tests.empty()) spec_.row_conditions.push_back(Any(std::move(tests)));
    }
    for (const auto& [column, family, values] : bounded_) {
      spec_.row_conditions.push_back(InColumn(*column, Filter::ValueIn(values)));
    }
    return where.nearest ? PlanNearest(*where.nearest) : Status();
  }

 private:
  Result<Filter> TestOf(const Match& match, const Family& family) const {
    switch (match.kind) {
      case Test::kValues: {
        const auto& [lower, upper, offset] = match.values;
        if (lower && upper && lower->operand.text > upper->operand.text) {
          return context_.source.Error(
              offset, "this interval starts above its end; values compare as bytes");
        }
        return Filter::ValueIn(ValuesOf(match.values));
      }
      case Test::kRegexp:
        return Filter::ValueMatches(match.operand.text);
      case Test::kIntersects:
        return Checked(Filter::Intersects(match.operand.text), match, family);
      case Test::kWithin:
        return Checked(Filter::Within(match.operand.text), match, family);
      case Test::kWithinMetres:
        return Checked(Filter::WithinMetres(match.longitude, match.latitude, match.metres), match,
                       family);
      case Test::kNotAShape:
        return Filter::NotAShape(match.count != 0 ? static_cast<uint32_t>(match.count)
                                                  : family.dimensions);
      case Test::kExists:
      case Test::kNearest:
        break;
    }
    return Filter();
  }

  // The engine would refuse the same shapes, but could not say where in the statement they are.
  Result<Filter> Checked(Filter test, const Match& match, const Family& family) const {
    STELE_ASSIGN_OR_RETURN(
        const auto predicate,
        context_.source.At(match.operand.offset, geometry::Predicate::Make(test)));
    const std::span<const geometry::Bounds> windows = predicate->windows();
    if (!windows.empty()) WarnOfDimensions(windows.front().dimensions, match, family);
    return test;
  }

  void WarnOfDimensions(uint32_t dimensions, const Match& match, const Family& family) const {
    if (!family.spatial_index || dimensions == family.dimensions) return;
    context_.Warn(match.operand.offset,
                  fmt::format("this shape is {}-dimensional, and those that family {} takes are "
                              "{}-dimensional, so none of them matches",
                              dimensions, Quoted(family.name), family.dimensions));
  }

  Status PlanNearest(const Match& match) {
    if (context_.transaction != nullptr) {
      return context_.source.At(
          match.offset, Fail(Code::kFailedPrecondition, "NEAREST cannot be part of a transaction"));
    }
    STELE_ASSIGN_OR_RETURN(const Family* family, FindTestedFamily(context_, target_, match.column));
    const auto& [shape, offset] = match.operand;
    STELE_ASSIGN_OR_RETURN(
        const auto ruler,
        context_.source.At(offset, geometry::Ruler::Make(shape, match.in_metres)));
    WarnOfDimensions(ruler->dimensions(), match, *family);
    spec_.nearest = {ColumnsOf(match.column), std::string(shape), match.count, match.in_metres};
    return {};
  }

  void Narrow(const ColumnPattern& column, const Family& family, const KeyRange& values) {
    const auto found = std::ranges::find_if(bounded_, [&](const BoundedColumn& some) {
      return some.family == &family && some.column->kind == column.kind &&
             some.column->qualifier == column.qualifier;
    });
    if (found == bounded_.end()) return bounded_.push_back({&column, &family, values});
    found->values = found->values.Intersect(values);
  }

  const Context& context_;
  const Target& target_;
  ScanSpec& spec_;
  std::vector<BoundedColumn> bounded_;
};

}  // namespace

Status PlanMatches(const Context& context, const Target& target, const Where& where,
                   ScanSpec& spec) {
  return MatchPlanner(context, target, spec).Plan(where);
}

Result<const Family*> FindTestedFamily(const Context& context, const Target& target,
                                       const ColumnPattern& column) {
  STELE_ASSIGN_OR_RETURN(const Family* family, context.FindFamily(target, column.family));
  if (family->kind == FamilyKind::kPlain) return family;
  return context.source.Error(column.family.offset,
                              "family {} holds counters, which a predicate cannot test",
                              Quoted(family->name));
}

}  // namespace stele::hql
