// Which cells of a row a read, or one of its conditions, looks at.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "stele/scan_spec.h"
#include "tablet/cell_filter.h"

namespace stele {

// For one thread. Refers to the arguments that it came from. The default holds every cell.
class Selection {
 public:
  // Call it once.
  Status Compile(std::span<const Columns> columns, const Filter& filter, FamilyOrder order,
                 const TableLayout& layout, FilterBudget& budget);

  // No cell outside these is selected. They do not overlap, and are in the order of the result.
  std::span<const ColumnSpan> spans() const {
    return spans_ ? std::span(*spans_) : std::span(&kWholeRow, 1);
  }
  // If not, each span lies within one family.
  bool is_whole_row() const { return !spans_; }
  CellFilter& filter() { return filter_; }
  const CellFilter& filter() const { return filter_; }
  // Every cell, though perhaps not in the order in which they are stored.
  bool IsEverything() const { return !narrows_columns_ && filter_.PassesEverything(); }

 private:
  static constexpr ColumnSpan kWholeRow{};

  std::optional<std::vector<ColumnSpan>> spans_;
  bool narrows_columns_ = false;
  CellFilter filter_;
};

}  // namespace stele
