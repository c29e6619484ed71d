#include "tablet/tablet_scan.h"

#include <algorithm>

#include "base/errors.h"

namespace stele {
namespace {

// How many rows a call looks at before it reports back, however few it has found.
constexpr size_t kRowsPerCall = size_t{1} << 16;
constexpr size_t kRowsPerHastyCall = 512;
// Wide rows or a costly filter would keep it for minutes, while its caller may have given up.
constexpr Duration kTimePerCall = std::chrono::milliseconds(100);
constexpr size_t kRowsPerClockReading = 64;
// A batch ends early if its rows are this many times smaller than the blocks that they pin.
constexpr size_t kMaxPinnedRatio = 8;
// Rows from different files alternate, so their blocks are among the last few pinned.
constexpr ptrdiff_t kRecentPins = 16;
// More takes the allocator's slow path.
constexpr size_t kFirstBuiltBytes = size_t{96} << 10;

uint64_t CountEntries(std::string_view piece) {
  uint64_t count = 0;
  PieceReader reader(piece);
  for (Entry entry; reader.Next(entry);) ++count;
  return count;
}

}  // namespace

TabletScan::TabletScan(Snapshot snapshot, ReadPlan& plan, std::span<const KeyRange> ranges,
                       KeyRange within, Quota& quota, bool counting, Executor* helpers)
    : snapshot_(std::move(snapshot)),
      plan_(plan),
      range_count_(ranges.size()),
      within_(std::move(within)),
      quota_(quota),
      counting_(counting && plan.measuring() == nullptr),
      judgement_(snapshot_.version->JudgeAt(snapshot_.version->clock->Now(), true)),
      means_{helpers},
      rows_({snapshot_, plan, ranges, within_, means_}, quota) {
  const TabletVersion& version = *snapshot_.version;
  if (plan.tests_plain_rows() && version.TrustsPlainRows()) {
    const Timestamp oldest = version.layout->OldestKeptByAll(judgement_.now_nanos);
    plain_time_ = {std::max(plan.time().min, oldest), plan.time().max};
  }
  if (plan.measuring() != nullptr) {
    nearest_ = std::make_unique<NearestRows>(rows_, plan, judgement_);
    seeks_nearest_ = true;
  }
}

Status TabletScan::Advance() {
  STELE_RETURN_IF_ERROR(selector_.wanted_row().empty()
                            ? rows_.Next()
                            : rows_.NextFrom(std::exchange(selector_.wanted_row(), {})));
  done_ = !rows_.valid();
  return {};
}

Status TabletScan::SeekNearest() {
  STELE_ASSIGN_OR_RETURN(seeks_nearest_, nearest_->Step());
  if (!seeks_nearest_) nearest_->Finish();
  return {};
}

TabletReport TabletScan::Report() const {
  TabletReport report{.rows = within_,
                      .used_index = rows_.used_index(),
                      .plan = rows_.Describe(),
                      .costs = means_.costs};
  if (nearest_ != nullptr) nearest_->Amend(report);
  return report;
}

Status TabletScan::Fill(RowBatch& batch, size_t target_bytes, bool may_block) {
  if (!may_block && range_count_ > kRowsPerHastyCall) return WouldBlock();
  if (!std::exchange(has_begun_, true)) STELE_RETURN_IF_ERROR(plan_.StartSieve(may_block));
  pinned_.clear();
  built_rows_.clear();
  built_.Reset(4 * target_bytes);
  bytes_ = pinned_bytes_ = 0;
  judgement_.may_block = may_block;
  rows_.set_may_block(may_block);

  done_ = halted() && !selector_.has_more();
  Clock& clock = snapshot_.version->clock->source();
  const Instant start = may_block ? clock.Now() : Instant();
  for (size_t rows = may_block ? kRowsPerCall : kRowsPerHastyCall; rows > 0 && !done_; --rows) {
    if (selector_.has_more()) {
      STELE_RETURN_IF_ERROR(TakeSelected(batch, target_bytes));
    } else if (seeks_nearest_) [[unlikely]] {
      STELE_RETURN_IF_ERROR(SeekNearest());
    } else {
      STELE_RETURN_IF_ERROR(Advance());
      if (done_) break;
      const uint64_t found = batch.rows.size() + batch.counted_rows;
      STELE_RETURN_IF_ERROR(TakeRow(batch, target_bytes));
      if (batch.rows.size() + batch.counted_rows == found) ++batch.dropped_rows;
    }
    done_ = (quota_.IsSpent() || halted()) && !selector_.has_more();
    if (bytes_ >= target_bytes || pinned_bytes_ >= kMaxPinnedRatio * target_bytes) break;
    if (may_block && rows % kRowsPerClockReading == 1 && clock.Now() - start > kTimePerCall) break;
  }
  EndBatch(batch);
  return {};
}

void TabletScan::EndBatch(RowBatch& batch) {
  has_found_rows_ = has_found_rows_ || !batch.rows.empty() || batch.counted_rows > 0;
  if (!selector_.has_more()) batch.dropped_cells += selector_.TakeDroppedCount();
  if (rows_.valid() && !seeks_nearest_) batch.reached = rows_.key();
  for (const Built& built : built_rows_) {
    RowBatch::Item& item = batch.rows[built.item];
    item.key = built_.view().substr(built.offset, item.key.size());
    item.cells = built_.view().substr(built.offset + item.key.size(), item.cells.size());
  }
  if (!batch.rows.empty() && batch.names != snapshot_.version->layout->names()) {
    batch.names = snapshot_.version->layout->names();
  }
  if (nearest_ == nullptr) return;
  for (const RowBatch::Item& row : batch.rows) batch.distances.push_back(nearest_->Of(row.key));
}

Status TabletScan::TakeRow(RowBatch& batch, size_t target_bytes) {
  const RowParts& parts = rows_.parts();
  if (parts.empty()) return {};
  if (plain_time_) {
    if (const std::string_view piece = parts.PlainPiece(*plain_time_); !piece.empty()) {
      if (const auto is_selected = plan_.SelectsPlainRow(rows_.key(), piece, *judgement_.layout)) {
        if (!*is_selected) {
          ++batch.dropped_cells;
          return {};
        }
        STELE_ASSIGN_OR_RETURN(const bool wanted, WantsWholeRow(piece));
        if (wanted) TakePlain(batch, piece, target_bytes);
        return {};
      }
    } else if (const bool joins = parts.IsOneWidePart();
               (joins ? !plan_.sorts_plain_rows() : plan_.overlays_plain_rows()) &&
               plan_.cells().IsEverything() && !counting_) {
      const size_t offset = StartBuilding(target_bytes);
      const size_t most_bytes = std::min(target_bytes, RowOverlay::kJoinedBytes);
      STELE_ASSIGN_OR_RETURN(const bool is_built,
                             joins ? overlay_.Join(parts, *plain_time_, most_bytes, built_)
                                   : overlay_.Append(parts, *plain_time_, built_));
      if (is_built) {
        const std::string_view cells = built_.view().substr(offset + rows_.key().size());
        STELE_ASSIGN_OR_RETURN(const bool wanted, WantsWholeRow(cells));
        wanted ? TakeBuilt(batch, offset, false) : built_.Truncate(offset);
        return {};
      }
      built_.Truncate(offset);
    }
  }
  STELE_ASSIGN_OR_RETURN(const bool found,
                         selector_.Start(rows_.key(), parts, plan_, judgement_, quota_));
  if (!found) return {};
  if (!counting_) return TakeSelected(batch, target_bytes);
  STELE_ASSIGN_OR_RETURN(const uint64_t cells, selector_.Count());
  ++batch.counted_rows;
  batch.counted_cells += cells;
  return {};
}

Result<bool> TabletScan::WantsWholeRow(std::string_view piece) {
  if (!plan_.conditions().empty() &&
      !plan_.PlainRowMeetsConditions(rows_.key(), piece, *judgement_.layout)) {
    return false;
  }
  if (Sieve* sieve = plan_.sieve(); sieve != nullptr) {
    STELE_ASSIGN_OR_RETURN(const bool kept, selector_.SiftWhole(rows_.key(), *sieve));
    if (!kept) return false;
  }
  return quota_.TakeRow();
}

void TabletScan::TakePlain(RowBatch& batch, std::string_view piece, size_t target_bytes) {
  if (counting_) {
    ++batch.counted_rows;
    batch.counted_cells += CountEntries(piece);
    return;
  }
  if (plan_.sorts_plain_rows() && sorter_.Load(piece, *snapshot_.version->layout)) {
    const size_t offset = StartBuilding(target_bytes);
    sorter_.Append(built_);
    return TakeBuilt(batch, offset, false);
  }
  // One row that an index has found is not worth a whole block's memory.
  if (!rows_.lends_rows()) {
    const size_t offset = StartBuilding(target_bytes);
    built_.Append(piece);
    return TakeBuilt(batch, offset, false);
  }
  if (const BlockRef* block = rows_.block()) {
    const auto recent = pinned_.rbegin() + std::min(kRecentPins, std::ssize(pinned_));
    if (std::ranges::find(pinned_.rbegin(), recent, block->get(), &BlockRef::get) == recent) {
      pinned_.push_back(*block);
      pinned_bytes_ += (*block)->bytes().size();
    }
  }
  batch.rows.push_back({rows_.key(), piece});
  bytes_ += rows_.key().size() + piece.size();
}

Status TabletScan::TakeSelected(RowBatch& batch, size_t target_bytes) {
  const size_t offset = StartBuilding(target_bytes);
  STELE_RETURN_IF_ERROR(plan_.spec().partial_rows ? selector_.Take(built_, target_bytes)
                                                  : selector_.TakeAll(built_));
  // The rest of the row would be read on the terms on which it was begun.
  if (selector_.has_more() && !judgement_.may_block) return WouldBlock();
  TakeBuilt(batch, offset, selector_.has_more());
  return {};
}

size_t TabletScan::StartBuilding(size_t target_bytes) {
  const size_t offset = built_.size();
  // Growing by steps would copy it all again.
  if (offset == 0) built_.Room(std::min(target_bytes, kFirstBuiltBytes));
  built_.Append(rows_.key());
  return offset;
}

void TabletScan::TakeBuilt(RowBatch& batch, size_t offset, bool partial) {
  const std::string_view key = rows_.key();
  built_rows_.push_back({batch.rows.size(), offset});
  RowBatch::Item& item = batch.rows.emplace_back();
  item.key = key;
  item.cells = built_.view().substr(offset + key.size());
  item.partial = partial;
  bytes_ += built_.size() - offset;
}

}  // namespace stele
