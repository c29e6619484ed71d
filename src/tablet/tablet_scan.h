// A scan's pass over one tablet.
#pragma once

#include <span>
#include <vector>

#include "model/row_batch.h"
#include "tablet/family_sorter.h"
#include "tablet/nearest_rows.h"
#include "tablet/row_overlay.h"
#include "tablet/row_selector.h"
#include "tablet/row_source.h"

namespace stele {

// For one thread. Rows that need no merging or filtering are handed out where they lie, in the
// cache or a memtable.
class TabletScan {
 public:
  // Reads what `ranges`, which are sorted and apart, hold of `within`. The plan must be for the
  // snapshot's layout. The plan, the ranges and the quota must outlast the scan. `helpers` are
  // as in ReadMeans.
  TabletScan(Snapshot snapshot, ReadPlan& plan, std::span<const KeyRange> ranges, KeyRange within,
             Quota& quota, bool counting, Executor* helpers = nullptr);

  // Fills an empty batch with about `target_bytes` of rows, or fewer. They last until the next
  // call, or the scan's end. After an error, drop the scan.
  Status Fill(RowBatch& batch, size_t target_bytes, bool may_block);
  bool done() const { return done_; }
  // Whether it is done because its sieve is, and whether it has found a row.
  bool halted() const { return plan_.sieve() != nullptr && plan_.sieve()->halted(); }
  bool has_found_rows() const { return has_found_rows_; }
  const KeyRange& within() const { return within_; }
  // So far, and with no tablet named.
  TabletReport Report() const;
  // As RowResolver's.
  uint64_t TakeDeadCount() { return selector_.TakeDeadCount(); }

 private:
  // A row in `built_`, which may yet move.
  struct Built {
    size_t item;
    size_t offset;
  };

  // Moves to the next row, or sets done_.
  Status Advance();
  // Looks at one more row, or has `rows_` go through the nearest.
  Status SeekNearest();
  void EndBatch(RowBatch& batch);
  Status TakeRow(RowBatch& batch, size_t target_bytes);
  Result<bool> WantsWholeRow(std::string_view piece);
  void TakePlain(RowBatch& batch, std::string_view piece, size_t target_bytes);
  Status TakeSelected(RowBatch& batch, size_t target_bytes);
  // Puts the row's key in `built_`, and returns where.
  size_t StartBuilding(size_t target_bytes);
  void TakeBuilt(RowBatch& batch, size_t offset, bool partial);

  const Snapshot snapshot_;
  ReadPlan& plan_;
  const size_t range_count_;
  const KeyRange within_;
  Quota& quota_;
  const bool counting_;
  Judgement judgement_;
  std::optional<TimeRange> plain_time_;  // Set if plain rows can be handed out as they are.

  ReadMeans means_;
  std::unique_ptr<NearestRows> nearest_;  // If the plan measures.
  bool seeks_nearest_ = false;
  RowSource rows_;
  RowSelector selector_;
  RowOverlay overlay_;
  FamilySorter sorter_;
  bool has_begun_ = false;
  bool has_found_rows_ = false;
  bool done_ = false;

  // Of the current batch.
  std::vector<BlockRef> pinned_;
  size_t bytes_ = 0;
  size_t pinned_bytes_ = 0;
  Buffer built_;
  std::vector<Built> built_rows_;
};

}  // namespace stele
