#include "hbase/conditions.h"

#include <utility>

#include "base/errors.h"
#include "hbase/read_terms.h"
#include "hbasemodel/query.h"

namespace stele::hbase {
namespace {

constexpr std::string_view kBinaryComparator = "org.apache.hadoop.hbase.filter.BinaryComparator";

// Passes a stored value for which `given OP stored` holds. REQUIRES: `given` is not empty.
Result<Filter> Comparing(const std::string& given, pb::CompareType op) {
  // clang-format off
  switch (op) {
    case pb::LESS:             return Filter::ValueIn({KeyRange::After(given), ""});
    case pb::LESS_OR_EQUAL:    return Filter::ValueIn({given, ""});
    case pb::EQUAL:            return Filter::ValueIs(given);
    case pb::NOT_EQUAL:        return Filter::Not(Filter::ValueIs(given));
    case pb::GREATER_OR_EQUAL: return Filter::ValueIn({"", KeyRange::After(given)});
    case pb::GREATER:          return Filter::ValueIn({"", given});
    case pb::NO_OP:            break;
  }
  // clang-format on
  return Invalid("a condition cannot compare with NO_OP");
}

Outcome AddComparison(const pb::Condition& given, Condition& condition) {
  if (!given.has_compare_type() || !given.has_comparator()) {
    return Invalid("a condition needs a filter, or an operator and a value");
  }
  if (given.comparator().name() != kBinaryComparator) {
    return Unsupported(fmt::format("{} in a condition", Quoted(given.comparator().name())));
  }
  pb::BinaryComparator comparator;
  if (!comparator.ParseFromString(given.comparator().serialized_comparator())) {
    return Invalid("the value of a condition is malformed");
  }
  const std::string& value = comparator.comparable().value();
  if (value.empty()) {
    // It stands for "absent or empty", and every operator but one for "is".
    condition.read.filter = Filter::ValueIn({KeyRange::After(""), ""});
    condition.expect_cells = given.compare_type() == pb::NOT_EQUAL;
    return {};
  }
  STELE_ASSIGN_OR_RETURN(condition.read.filter, Comparing(value, given.compare_type()));
  return {};
}

}  // namespace

Outcome ToCondition(const pb::Condition& given, const TableSchema& schema, Condition& condition) {
  condition.dates_puts = true;
  Query query{.filter = given.filter()};
  STELE_RETURN_IF_THROWN(ToTimeRange(given.time_range(), query.time));
  if (!query.filter.empty()) return ToScanSpec(std::move(query), schema, condition.read);
  STELE_RETURN_IF_THROWN(CheckFamily(given.family(), schema));
  query.columns.push_back(Columns::Only(given.family(), given.qualifier()));
  STELE_RETURN_IF_THROWN(ToScanSpec(std::move(query), schema, condition.read));
  return AddComparison(given, condition);
}

}  // namespace stele::hbase
