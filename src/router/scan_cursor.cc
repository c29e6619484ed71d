#include "router/scan_cursor.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/errors.h"
#include "service/request_rules.h"

namespace stele::router {
namespace {

uint64_t CellsIn(const RowBatch& batch) {
  uint64_t cells = 0;
  Row row;
  RowAccess::SetNames(row, batch.names);
  for (const RowBatch::Item& item : batch.rows) {
    RowAccess::Borrow(row, item.key, item.cells, item.partial);
    cells += row.size();
  }
  return cells;
}

}  // namespace

ScanCursor::ScanCursor(ScanSpec spec) : spec_(std::move(spec)) {
  NormalizeRanges(spec_.ranges);
  std::ranges::move(spec_.ranges, std::back_inserter(ranges_));
  spec_.ranges = {};
}

Target ScanCursor::next() const {
  if (done()) return {};
  return spec_.reversed ? Target{ranges_.back().end, true} : Target{ranges_.front().start};
}

ScanSpec ScanCursor::Begin(const KeyRange& rows) {
  has_found_rows_ = has_found_rows_ && rows == within_;
  within_ = rows;
  counted_rows_ = counted_cells_ = 0;
  // Only a scan for the nearest rows, which goes forward, both reports and keeps its progress.
  std::erase_if(reports_, [this](const TabletReport& report) {
    return done() || report.rows.end.empty() || report.rows.end > ranges_.front().start;
  });
  ScanSpec spec = spec_;
  auto range = std::ranges::partition_point(ranges_, [&rows](const KeyRange& earlier) {
    return !earlier.end.empty() && earlier.end <= rows.start;
  });
  for (; range != ranges_.end() && (rows.end.empty() || range->start < rows.end); ++range) {
    spec.ranges.push_back(range->Intersect(rows));
  }
  // No ranges would mean all rows.
  if (spec.ranges.empty()) spec.ranges.push_back({KeyRange::After(""), KeyRange::After("")});
  return spec;
}

void ScanCursor::Record(RowBatch& batch) {
  if (!batch.rows.empty()) {
    const RowBatch::Item& last = batch.rows.back();
    unfinished_row_ = last.partial ? last.key : std::string_view();
    spec_.reversed ? KeepBefore(last.key) : KeepFrom(KeyRange::After(last.key));
    spec_.row_offset = spec_.cell_offset = 0;
    UseUp(
        spec_.row_limit == 0 ? 0 : std::ranges::count(batch.rows, false, &RowBatch::Item::partial),
        spec_.cell_limit == 0 ? 0 : CellsIn(batch));
  }
  has_found_rows_ = has_found_rows_ || !batch.rows.empty() || batch.counted_rows > 0;
  counted_rows_ += std::exchange(batch.counted_rows, 0);
  counted_cells_ += std::exchange(batch.counted_cells, 0);
  std::ranges::move(std::exchange(batch.reports, {}), std::back_inserter(reports_));
  if (!batch.last) return;

  batch.reports.swap(reports_);
  batch.counted_rows = counted_rows_;
  batch.counted_cells = counted_cells_;
  UseUp(counted_rows_, counted_cells_);
  spec_.row_offset = std::min(spec_.row_offset, batch.row_offset_left);
  spec_.cell_offset = std::min(spec_.cell_offset, batch.cell_offset_left);
  const std::string& edge = spec_.reversed ? within_.start : within_.end;
  if (edge.empty() || (batch.halted && !has_found_rows_)) return ranges_.clear();
  spec_.reversed ? KeepBefore(edge) : KeepFrom(edge);
}

Status ScanCursor::CheckResumable(const Status& cause) const {
  if (unfinished_row_.empty()) return {};
  // The rest would be read at another instant, and the row would not be atomic.
  return cause.WithContext(
      fmt::format("the scan broke off in the middle of row {}", Quoted(unfinished_row_)));
}

void ScanCursor::UseUp(uint64_t rows, uint64_t cells) {
  for (const auto& [limit, used] :
       {std::pair(&spec_.row_limit, rows), {&spec_.cell_limit, cells}}) {
    if (*limit == 0) continue;
    if (used >= *limit) return ranges_.clear();
    *limit -= used;
  }
}

void ScanCursor::KeepFrom(std::string_view start) {
  while (!done() && !ranges_.front().end.empty() && ranges_.front().end <= start) {
    ranges_.pop_front();
  }
  if (!done() && ranges_.front().start < start) ranges_.front().start = start;
}

void ScanCursor::KeepBefore(std::string_view end) {
  while (!done() && ranges_.back().start >= end) ranges_.pop_back();
  if (!done() && ranges_.back().Contains(end)) ranges_.back().end = end;
}

}  // namespace stele::router
