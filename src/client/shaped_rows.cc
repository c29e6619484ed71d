#include "client/shaped_rows.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/errors.h"
#include "model/row_access.h"

namespace stele {
namespace {

// The size of a row shows only once it is read, so more are read at once only while they are small.
constexpr size_t kMaxRowsAtOnce = 1024;
constexpr size_t kBytesAtOnce = size_t{1} << 20;

bool ShowsShapes(const JoinSide& side) {
  const ScanSpec& read = side.read;
  const auto covers = [&shapes = side.shapes](const Columns& shown) {
    return shown.family == shapes.family &&
           shown.qualifiers.Intersect(shapes.qualifiers) == shapes.qualifiers;
  };
  return read.filter.PassesEverything() && !read.sieve && !read.keys_only &&
         (read.cells_per_family | read.cell_offset | read.cell_limit) == 0 &&
         (read.columns.empty() || std::ranges::any_of(read.columns, covers));
}

ScanSpec InWholeRows(ScanSpec spec) {
  spec.partial_rows = false;
  return spec;
}

}  // namespace

size_t BytesOf(const Row& row) {
  return sizeof(Row) + row.key().size() + RowAccess::Cells(row).size();
}

size_t ShapedRow::bytes() const {
  return BytesOf(shown) + BytesOf(unshown) + shapes.size() * sizeof(Shape);
}

ScanSpec ShapesOf(const JoinSide& side) {
  return {.time = side.read.time,
          .max_versions = side.read.max_versions,
          .unit = side.read.unit,
          .columns = {side.shapes},
          .fill_cache = side.read.fill_cache};
}

ShapedRows::ShapedRows(const JoinSide& side, ScanSpec read)
    : side_(side), scanner_(side.table.Scan(InWholeRows(std::move(read)))) {}

Result<ShapedRow*> ShapedRows::Next() {
  while (next_ < rows_.size() || !is_over_) {
    if (next_ == rows_.size()) {
      STELE_RETURN_IF_ERROR(ReadSome());
    } else if (ShapedRow& row = rows_[next_++]; !row.shapes.empty()) {
      return &row;
    }
  }
  return nullptr;
}

Status ShapedRows::ReadSome() {
  rows_.clear();
  next_ = 0;
  for (size_t bytes = 0; rows_.size() < at_once_ && bytes < kBytesAtOnce;) {
    const Result<Row>* row = scanner_.Next();
    is_over_ = row == nullptr;
    if (is_over_) break;
    STELE_RETURN_IF_ERROR(row->status());
    bytes += BytesOf(rows_.emplace_back(ShapedRow{**row}).shown);
  }
  if (rows_.empty()) return {};
  if (!ShowsShapes(side_)) {
    std::vector<std::string> keys;
    keys.reserve(rows_.size());
    for (const ShapedRow& row : rows_) keys.emplace_back(row.shown.key());
    STELE_ASSIGN_OR_RETURN(std::vector<Row> found, side_.table.MultiGet(keys, ShapesOf(side_)));
    for (size_t i = 0; i < found.size(); ++i) rows_[i].unshown = std::move(found[i]);
  }
  size_t bytes = 1;
  for (ShapedRow& row : rows_) {
    FindShapes(row);
    bytes += row.bytes();
  }
  at_once_ = std::clamp<size_t>(rows_.size() * kBytesAtOnce / bytes, 1,
                                std::min(2 * at_once_, kMaxRowsAtOnce));
  return {};
}

void ShapedRows::FindShapes(ShapedRow& row) const {
  const Columns& columns = side_.shapes;
  geometry::Bounds bounds;
  for (const Cell& cell : ShowsShapes(side_) ? row.shown : row.unshown) {
    if (cell.family == columns.family && columns.qualifiers.Contains(cell.qualifier) &&
        geometry::Measure(cell.value, bounds).ok() && !bounds.empty) {
      row.shapes.push_back({cell.value, bounds});
    }
  }
}

}  // namespace stele
