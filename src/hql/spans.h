// ROW and CELL intervals as stretches of a table in scan order.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "hql/ast.h"
#include "hql/context.h"
#include "stele/filter.h"
#include "stele/types.h"

namespace stele::hql {

// A place between two cells. The default is the start of the table.
struct Place {
  bool past_end = false;
  std::string row;
  uint32_t family_id = 0;  // 0 is before the row's first cell.
  bool after_family = false;
  std::string qualifier;

  std::strong_ordering operator<=>(const Place&) const = default;
};

// The cells between two places; by default, all.
struct Span {
  Place from;
  Place to{.past_end = true};

  bool empty() const { return from >= to; }
  // The rows that it touches. REQUIRES: !empty().
  KeyRange Rows() const;
  // Passes its cells. REQUIRES: !empty().
  Filter Cells(const TableSchema& schema) const;
};

// A set of cells, as spans that are sorted, apart and not empty.
class SpanSet {
 public:
  static SpanSet Union(std::vector<Span> spans);
  // Of no sets, it is everything.
  static SpanSet Intersection(const std::vector<SpanSet>& sets);

  // Its part inside `span`.
  SpanSet Within(const Span& span) const;
  const std::vector<Span>& spans() const { return spans_; }

 private:
  std::vector<Span> spans_;
};

// One span for each interval, as written. Refuses an interval that starts above its end.
Result<std::vector<Span>> SpansOf(const Context& context, const Target& target,
                                  const std::vector<Interval<Key>>& intervals);

}  // namespace stele::hql
