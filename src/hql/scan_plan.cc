#include "hql/scan_plan.h"

#include <algorithm>
#include <utility>

#include "hql/column_filters.h"
#include "hql/match_plan.h"

namespace stele::hql {
namespace {

using Pattern = ColumnPattern::Kind;

constexpr size_t kMaxSharedRanges = 1024;

Status PlanCells(const Context& context, const Target& target, const Select& select,
                 ScanSpec& spec) {
  for (const ColumnPattern& column : select.columns) {
    STELE_RETURN_IF_ERROR(context.FindFamily(target, column.family).status());
    spec.columns.push_back(ColumnsOf(column));
  }
  std::vector<Filter> tests;
  if (select.where.row_regexp) tests.push_back(Filter::RowMatches(select.where.row_regexp->text));
  if (std::ranges::count(select.columns, Pattern::kRegexp, &ColumnPattern::kind) > 0) {
    std::vector<Filter> columns;
    columns.reserve(select.columns.size());
    for (const ColumnPattern& column : select.columns) columns.push_back(InColumn(column));
    tests.push_back(Any(std::move(columns)));
  }
  if (select.where.value_regexp) {
    tests.push_back(Filter::ValueMatches(select.where.value_regexp->text));
  }
  spec.filter = All(std::move(tests));
  return {};
}

Result<TimeRange> TimeRangeOf(const Context& context, const Target& target, const Where& where) {
  TimeRange range;
  bool above = false;
  bool below = false;
  for (const auto& [lower, upper, offset] : where.times) {
    if (lower) {
      STELE_ASSIGN_OR_RETURN(range.min, context.Time(target, lower->operand));
      above = lower->comparison == Comparison::kGreater;
    }
    if (upper) {
      STELE_ASSIGN_OR_RETURN(range.max, context.Time(target, upper->operand));
      below = upper->comparison == Comparison::kLess;
    }
    if (lower && upper && range.min > range.max) {
      return context.source.Error(offset, "this interval starts above its end");
    }
  }
  if ((above && range.min == kMaxTimestamp) || (below && range.max == kMinTimestamp)) {
    return TimeRange{kMaxTimestamp, kMinTimestamp};
  }
  return TimeRange{range.min + (above ? 1 : 0), range.max - (below ? 1 : 0)};
}

bool IsOneRow(const Interval<Key>& interval) {
  return interval.lower && interval.lower->comparison == Comparison::kEqual &&
         !interval.lower->operand.column;
}

bool IsOfCells(const Interval<Key>& interval) {
  const auto& bound = interval.lower ? interval.lower : interval.upper;
  return bound && bound->operand.column;
}

}  // namespace

Result<ScanPlan> ScanPlan::Make(const Context& context, const Target& target,
                                const Select& select) {
  ScanPlan plan(target.schema);
  ScanSpec& spec = plan.shared_;
  spec = {.reversed = select.reversed,
          .max_versions = select.max_versions,
          .cells_per_family = select.cells_per_family,
          .row_offset = select.row_offset,
          .cell_offset = select.cell_offset,
          .row_limit = select.row_limit,
          .cell_limit = select.cell_limit,
          .keys_only = select.format.keys_only,
          .partial_rows = true,
          .fill_cache = select.fill_cache,
          .index_use = select.index_use};
  // A table of milliseconds can hold times that nanoseconds cannot, so convert only when asked.
  if (!select.where.times.empty() || select.format.timestamps != CellFormat::Timestamps::kHidden) {
    spec.unit = target.unit();
  }
  STELE_RETURN_IF_ERROR(PlanCells(context, target, select, spec));
  STELE_RETURN_IF_ERROR(PlanMatches(context, target, select.where, spec));
  STELE_ASSIGN_OR_RETURN(spec.time, TimeRangeOf(context, target, select.where));
  STELE_RETURN_IF_ERROR(plan.PlanIntervals(context, target, select));
  return plan;
}

// The first list in parentheses gives the steps, and all other intervals narrow each of them.
Status ScanPlan::PlanIntervals(const Context& context, const Target& target, const Select& select) {
  std::vector<SpanSet> sets;
  for (const std::vector<Interval<Key>>& intervals : select.where.keys) {
    STELE_ASSIGN_OR_RETURN(std::vector<Span> spans, SpansOf(context, target, intervals));
    cuts_rows_ = IsOfCells(intervals[0]);
    const bool merged = select.one_scan || !select.where.matches.empty() || select.where.nearest ||
                        (select.sort_rows && std::ranges::all_of(intervals, IsOneRow));
    if (steps_.empty() && spans.size() > 1 && !merged) {
      steps_ = std::move(spans);
    } else {
      sets.push_back(SpanSet::Union(std::move(spans)));
    }
  }
  allowed_ = SpanSet::Intersection(sets);
  if (steps_.empty()) steps_.emplace_back();
  if (select.reversed) std::ranges::reverse(steps_);
  return {};
}

// Offsets and limits count in each step, and the cells of many steps would make a slow filter.
bool ScanPlan::CanShareScan(const Span& step, const Span& next) const {
  const bool counts = shared_.row_offset != 0 || shared_.cell_offset != 0 ||
                      shared_.row_limit != 0 || shared_.cell_limit != 0;
  if (counts || cuts_rows_ || step.empty() || next.empty()) return false;
  return shared_.reversed ? next.to <= step.from : step.to <= next.from;
}

Status ScanPlan::ForEachScan(const std::function<Status(ScanSpec)>& scan) const {
  std::vector<KeyRange> ranges;
  std::vector<Filter> cells;
  for (size_t i = 0; i < steps_.size(); ++i) {
    const SpanSet part = allowed_.Within(steps_[i]);
    for (const Span& span : part.spans()) {
      ranges.push_back(span.Rows());
      if (cuts_rows_) cells.push_back(span.Cells(schema_));
    }
    const bool has_room = i + 1 < steps_.size() && ranges.size() < kMaxSharedRanges;
    if (ranges.empty() || (has_room && CanShareScan(steps_[i], steps_[i + 1]))) continue;
    ScanSpec spec = shared_;
    spec.ranges = std::exchange(ranges, {});
    if (cuts_rows_) spec.filter = All({Any(std::exchange(cells, {})), std::move(spec.filter)});
    STELE_RETURN_IF_ERROR(scan(std::move(spec)));
  }
  return {};
}

}  // namespace stele::hql
