// Steps 2 to 7 of a ScanSpec, on one row.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "tablet/held_cells.h"
#include "tablet/read_plan.h"
#include "tablet/resolver.h"

namespace stele {

// What is left of a read's offsets and limits.
struct Quota {
  explicit Quota(const ScanSpec& spec)
      : rows_to_skip(spec.row_offset),
        cells_to_skip(spec.cell_offset),
        rows(spec.row_limit == 0 ? kUnlimited : spec.row_limit),
        cells(spec.cell_limit == 0 ? kUnlimited : spec.cell_limit) {}

  static constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();
  bool IsSpent() const { return rows == 0 || cells == 0; }
  // Counts a row that has cells, and returns whether to return it.
  bool TakeRow() {
    if (rows_to_skip > 0) {
      --rows_to_skip;
      return false;
    }
    --rows;
    return true;
  }

  uint64_t rows_to_skip;
  uint64_t cells_to_skip;
  uint64_t rows;
  uint64_t cells;
};

// For one thread, and meant to be reused.
class RowSelector {
 public:
  // Returns whether the row has cells to return. All arguments must outlast the row.
  Result<bool> Start(std::string_view row, const RowParts& parts, ReadPlan& plan,
                     const Judgement& judgement, Quota& quota);

  // The distance of the row's nearest shape, if it has one. REQUIRES: plan.measuring().
  Result<std::optional<double>> Measure(std::string_view row, const RowParts& parts, ReadPlan& plan,
                                        const Judgement& judgement);
  // For a row that needs no Start, being plain: whether the sieve takes it.
  Result<bool> SiftWhole(std::string_view row, Sieve& sieve);

  // These require cells to return.
  // That of the next, in the caller's unit.
  Timestamp timestamp() const { return timestamp_; }
  // Appends them to `out` as one piece, stopping early once that is over `max_bytes`.
  Status Take(Buffer& out, size_t max_bytes);
  // Appends them all, unless they are over kMaxRowBytes.
  Status TakeAll(Buffer& out);
  Result<uint64_t> Count();

  bool has_more() const { return has_cell_; }
  // Lets go of its copy of a row whose cells were not all taken.
  void Release() { held_.Clear(); }
  // The row that the sieve last asked to skip to. The caller clears it.
  std::string& wanted_row() { return wanted_row_; }
  // The cells that it has met and not handed out, since the last call. REQUIRES: !has_more().
  uint64_t TakeDroppedCount() { return std::exchange(dropped_, 0); }
  uint64_t TakeDeadCount() { return resolver_.TakeDeadCount(); }

 private:
  void Begin(std::string_view row, const RowParts& parts, ReadPlan& plan,
             const Judgement& judgement);
  // Returns whether the selection can hold a cell of this row.
  bool Enter(Selection& selection);
  bool EnterSpan(const ColumnKey& column);
  // These move to a cell that has passed step 4, step 5, and step 7. False if there is none.
  bool NextSelected();
  bool NextWithinFamilyLimit();
  bool NextWithinQuota();
  bool PassesVersions(const Entry& entry);
  // These are in row_sifting.cc. The first two stand in for NextWithinFamilyLimit.
  bool FirstSifted();
  bool NextSifted();
  bool EnterSieve(std::string_view row, Sieve& sieve);
  bool KeepFromHere();
  bool NextKept();
  void Obey();
  bool HoldRow(bool has_cell);
  Status status() const { return failure_.ok() ? resolver_.status() : failure_; }

  RowResolver resolver_;
  PieceWriter piece_;
  std::string_view row_;
  const RowParts* parts_ = nullptr;
  ReadPlan* plan_ = nullptr;
  const Judgement* judgement_ = nullptr;
  Quota* quota_ = nullptr;
  Status failure_;

  Selection* selection_ = nullptr;
  ColumnSpan window_;                  // What the filter allows in this row.
  std::span<const ColumnSpan> spans_;  // Those not yet passed.
  uint32_t versions_ = 0;              // Of the current column, so far.
  Timestamp timestamp_ = 0;            // Of the latest of them, in the caller's unit.
  FamilyId family_ = 0;
  uint64_t family_cells_ = 0;
  bool has_cell_ = false;
  uint64_t dropped_ = 0;

  Sieve* sieve_ = nullptr;
  Ruling ruling_;  // On the current cell. Its skip is made on leaving that.
  Entry sifted_;   // The current cell, as the sieve left it.
  bool holds_row_ = false;
  HeldCells held_;
  std::string wanted_row_;
};

}  // namespace stele
