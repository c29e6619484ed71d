// Each test joined by AND is a condition of its own, since different cells may meet them. But the
// engine searches an index for one condition only, and f >= 'a' AND f < 'b' would have it search
// half of one. So such comparisons are put together wherever that cannot change the answer.
#include "hql/match_plan.h"

#include <algorithm>
#include <utility>

#include "geometry/predicate.h"
#include "geometry/ruler.h"
#include "hql/column_filters.h"
#include "hql/options.h"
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

// The comparisons of one column that are joined by AND.
struct Comparisons {
  const ColumnPattern* column;
  const Family* family;
  std::vector<KeyRange> ranges;
};

class MatchPlanner {
 public:
  MatchPlanner(const Context& context, const Target& target, ScanSpec& spec)
      : context_(context), target_(target), spec_(spec) {}

  Result<std::vector<std::string>> Plan(const Where& where) && {
    for (const std::vector<Match>& alternatives : where.matches) {
      std::vector<Filter> tests;
      for (const Match& match : alternatives) {
        STELE_ASSIGN_OR_RETURN(const Family* family,
                               FindTestedFamily(context_, target_, match.column));
        STELE_ASSIGN_OR_RETURN(Filter test, TestOf(match, *family));
        if (match.kind == Test::kValues && alternatives.size() == 1) {
          ComparisonsOf(match.column, *family).ranges.push_back(std::move(test.range));
        } else {
          tests.push_back(InColumn(match.column, std::move(test)));
        }
      }
      if (!tests.empty()) spec_.row_conditions.push_back(Any(std::move(tests)));
    }
    for (const Comparisons& comparisons : comparisons_) AddConditions(comparisons);
    for (Filter& hint : hints_) {
      // A join needs room for one of its own.
      if (spec_.row_conditions.size() + 1 < kMaxRowConditions) {
        spec_.row_conditions.push_back(std::move(hint));
      }
    }
    if (where.nearest) STELE_RETURN_IF_ERROR(PlanNearest(*where.nearest));
    return std::move(advice_);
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

  Comparisons& ComparisonsOf(const ColumnPattern& column, const Family& family) {
    const auto found = std::ranges::find_if(comparisons_, [&](const Comparisons& some) {
      return some.family == &family && some.column->kind == column.kind &&
             some.column->qualifier == column.qualifier;
    });
    return found != comparisons_.end() ? *found
                                       : comparisons_.emplace_back(Comparisons{&column, &family});
  }

  void AddConditions(const Comparisons& comparisons) {
    const ColumnPattern& column = *comparisons.column;
    const Family& family = *comparisons.family;
    KeyRange common;
    for (const KeyRange& range : comparisons.ranges) common = common.Intersect(range);
    Filter in_common = InColumn(column, Filter::ValueIn(common));
    const bool one_version =
        spec_.max_versions == 1 || LimitOf(family.retention, Retention::Kind::kMaxVersions) == 1;
    // Either one comparison implies the others, or there is only one cell to meet them.
    if (std::ranges::count(comparisons.ranges, common) > 0 ||
        (one_version && column.kind == Pattern::kExact)) {
      spec_.row_conditions.push_back(std::move(in_common));
      return;
    }
    for (const KeyRange& range : comparisons.ranges) {
      spec_.row_conditions.push_back(InColumn(column, Filter::ValueIn(range)));
    }
    if (!family.value_index) return;
    if (one_version && column.kind == Pattern::kFamily) {
      // If no single cell meets them all then two do, and only one of those can lack a qualifier.
      const Filter qualified = Filter::QualifierIn({KeyRange::After({}), {}});
      hints_.push_back(Any({std::move(in_common), InColumn(column, qualified)}));
      if (family.qualifier_index) return;
    }
    if (common.IsEmpty()) return;
    advice_.push_back(fmt::format(
        "different cells of {} may meet its comparisons, so only one of those can be searched for; "
        "'a' <= f < 'b' is one range",
        Quoted(family.name)));
  }

  const Context& context_;
  const Target& target_;
  ScanSpec& spec_;
  std::vector<Comparisons> comparisons_;
  std::vector<Filter> hints_;  // Conditions that follow from the others, and suit an index better.
  std::vector<std::string> advice_;
};

}  // namespace

Result<std::vector<std::string>> PlanMatches(const Context& context, const Target& target,
                                             const Where& where, ScanSpec& spec) {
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
