#include "hql/spans.h"

#include <algorithm>
#include <utility>

namespace stele::hql {
namespace {

// The cells that `key` names, or with `prefix` those that start with it.
Result<Span> SpanOf(const Context& context, const Target& target, const Key& key, bool prefix) {
  const auto range_of = prefix ? KeyRange::Prefix : KeyRange::Only;
  std::string row(key.row.text);
  if (!key.column) {
    KeyRange rows = range_of(row);
    return Span{{.row = std::move(row)}, {rows.end.empty(), std::move(rows.end)}};
  }
  const ColumnName column(key.column->text);
  STELE_ASSIGN_OR_RETURN(const Family* family,
                         context.FindFamily(target, {column.family, key.column->offset}));
  KeyRange qualifiers = column.qualifier ? range_of(*column.qualifier) : KeyRange();
  return Span{{false, row, family->id, false, std::move(qualifiers.start)},
              {false, row, family->id, qualifiers.end.empty(), std::move(qualifiers.end)}};
}

Result<Span> SpanOf(const Context& context, const Target& target, const Interval<Key>& interval) {
  const auto named_by = [&](const std::optional<Interval<Key>::Bound>& bound) -> Result<Span> {
    if (!bound) return Span();
    return SpanOf(context, target, bound->operand, bound->comparison == Comparison::kStartsWith);
  };
  STELE_ASSIGN_OR_RETURN(Span lower, named_by(interval.lower));
  STELE_ASSIGN_OR_RETURN(Span upper, named_by(interval.upper));
  if (lower.from >= upper.to) {
    return context.source.Error(interval.offset, "this interval starts above its end");
  }
  const bool above = interval.lower && interval.lower->comparison == Comparison::kGreater;
  const bool below = interval.upper && interval.upper->comparison == Comparison::kLess;
  Span span{std::move(above ? lower.to : lower.from), std::move(below ? upper.from : upper.to)};
  // No row is empty, so nothing lies before this end. The API would read it as no end at all.
  if (!span.to.past_end && span.to.row.empty()) span.to = Place();
  return span;
}

CellPosition PositionOf(const Place& place, const TableSchema& schema) {
  const auto family = std::ranges::find(schema.families, place.family_id, &Family::id);
  return {place.row, family == schema.families.end() ? "" : family->name, place.qualifier,
          place.after_family};
}

}  // namespace

KeyRange Span::Rows() const {
  return {from.row, to.family_id == 0 ? to.row : KeyRange::After(to.row)};
}

Filter Span::Cells(const TableSchema& schema) const {
  return Filter::CellsBetween(PositionOf(from, schema), PositionOf(to, schema));
}

SpanSet SpanSet::Union(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::from);
  SpanSet set;
  for (Span& span : spans) {
    if (span.empty()) continue;
    if (set.spans_.empty() || set.spans_.back().to < span.from) {
      set.spans_.push_back(std::move(span));
    } else if (set.spans_.back().to < span.to) {
      set.spans_.back().to = std::move(span.to);
    }
  }
  return set;
}

// What no set leaves out.
SpanSet SpanSet::Intersection(const std::vector<SpanSet>& sets) {
  const auto add_gaps = [](const SpanSet& set, std::vector<Span>& gaps) {
    gaps.emplace_back();
    for (const Span& span : set.spans_) {
      gaps.back().to = span.from;
      gaps.push_back({span.to});
    }
  };
  std::vector<Span> left_out;
  for (const SpanSet& set : sets) add_gaps(set, left_out);
  std::vector<Span> kept;
  add_gaps(Union(std::move(left_out)), kept);
  return Union(std::move(kept));
}

SpanSet SpanSet::Within(const Span& span) const {
  SpanSet part;
  if (span.empty()) return part;
  for (auto next = std::ranges::upper_bound(spans_, span.from, {}, &Span::to);
       next != spans_.end() && next->from < span.to; ++next) {
    part.spans_.push_back({std::max(next->from, span.from), std::min(next->to, span.to)});
  }
  return part;
}

Result<std::vector<Span>> SpansOf(const Context& context, const Target& target,
                                  const std::vector<Interval<Key>>& intervals) {
  std::vector<Span> spans;
  for (const Interval<Key>& interval : intervals) {
    STELE_ASSIGN_OR_RETURN(spans.emplace_back(), SpanOf(context, target, interval));
  }
  return spans;
}

}  // namespace stele::hql
