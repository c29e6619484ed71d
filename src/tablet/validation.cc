#include "tablet/validation.h"

#include <algorithm>
#include <ranges>

#include "base/errors.h"
#include "base/hash.h"
#include "cellfile/file_cursor.h"

namespace stele {
namespace {

// More rows or pieces than this take too long for a thread that must not wait.
constexpr uint64_t kMaxHastySteps = 512;

// Looks for a write after one sequence, and only in what is later than that.
class LaterWrites {
 public:
  LaterWrites(const TxnItem& item, Sequence sequence, bool may_block)
      : item_(item),
        sequence_(sequence),
        may_block_(may_block),
        steps_left_(may_block ? UINT64_MAX : kMaxHastySteps) {}

  bool AreIn(const RangeDeletes& deletes) const {
    for (const RangeDelete& deleted : std::views::reverse(deletes.all())) {
      if (deleted.sequence <= sequence_) break;
      if (!deleted.rows.Intersect(RowsOf(item_)).IsEmpty()) return true;
    }
    return false;
  }

  Result<bool> AreIn(const Memtable& memtable) {
    if (memtable.newest() <= sequence_) return false;
    const auto is_later = [this](const Memtable::Node& node) {
      const Memtable::Layer* top = node.TopAt(kMaxSequence);
      return top != nullptr && top->sequence > sequence_;
    };
    if (!item_.end) {
      const Memtable::Node* node = memtable.Find(item_.row, Hash(item_.row));
      return node != nullptr && is_later(*node);
    }
    if (!may_block_ && memtable.IsFarFromOrder()) return WouldBlock();
    for (const Memtable::Node* node = memtable.FirstFrom(item_.row);
         node != nullptr && IsBefore(node->key(), *item_.end); node = node->next()) {
      if (is_later(*node)) return true;
      STELE_RETURN_IF_ERROR(Step());
    }
    return false;
  }

  Result<bool> AreIn(const TabletFile& file) {
    if (file.ref.is_hidden() || file.ref.last_sequence <= sequence_) return false;
    const KeyRange rows = RowsOf(item_).Intersect(file.ref.rows);
    if (!file.cells->Overlaps(rows)) return false;
    FileCursor cursor;
    cursor.Attach(*file.cells, {.may_block = may_block_});
    if (!item_.end) {
      STELE_RETURN_IF_ERROR(cursor.Find({item_.row, Hash(item_.row)}));
      return cursor.valid() ? AreInRow(file, cursor) : false;
    }
    cursor.ExpectEnd(rows.end);
    STELE_RETURN_IF_ERROR(cursor.Seek(rows.start));
    while (cursor.valid() && IsBefore(cursor.key(), rows.end)) {
      STELE_ASSIGN_OR_RETURN(const bool found, AreInRow(file, cursor));
      if (found) return true;
      STELE_RETURN_IF_ERROR(cursor.Next());
    }
    return false;
  }

 private:
  static bool IsBefore(std::string_view row, std::string_view end) {
    return end.empty() || row < end;
  }

  Status Step() { return --steps_left_ == 0 ? WouldBlock() : Status(); }

  Result<bool> AreInRow(const TabletFile& file, FileCursor& cursor) {
    for (std::string_view piece = cursor.first_piece();;) {
      STELE_RETURN_IF_ERROR(Step());
      PieceReader reader(piece);
      for (Entry entry; reader.Next(entry);) {
        if (file.ref.base_sequence + entry.sequence > sequence_) return true;
      }
      if (!reader.ok()) return file.cells->Damaged("a row is malformed");
      if (!piece::Continues(piece)) return false;
      STELE_ASSIGN_OR_RETURN(piece, cursor.NextPiece());
    }
  }

  const TxnItem& item_;
  const Sequence sequence_;
  const bool may_block_;
  uint64_t steps_left_;
};

}  // namespace

Stamp StampOf(const Snapshot& snapshot) {
  return {snapshot.sequence, snapshot.version->epoch, snapshot.version->clock->Now()};
}

KeyRange RowsOf(const TxnItem& item) {
  return item.end ? KeyRange{item.row, *item.end} : KeyRange::Only(item.row);
}

Result<bool> HasChanged(const Snapshot& snapshot, const TxnItem& item, const Stamp& stamp,
                        bool may_block) {
  const TabletVersion& version = *snapshot.version;
  // A stamp from the future is of writes that a recovery has lost.
  if (stamp.epoch < version.recovered_epoch || stamp.sequence > snapshot.sequence ||
      stamp.sequence < version.forgotten_sequence) {
    return true;
  }
  LaterWrites later(item, stamp.sequence, may_block);
  if (version.range_deletes != nullptr && later.AreIn(*version.range_deletes)) return true;
  for (const auto& generation : version.generations) {
    STELE_ASSIGN_OR_RETURN(const bool found, later.AreIn(generation->rows));
    if (found) return true;
  }
  if (stamp.sequence >= version.flushed_sequence) return false;
  for (const TabletFile& file : version.files) {
    STELE_ASSIGN_OR_RETURN(const bool found, later.AreIn(file));
    if (found) return true;
  }
  return false;
}

TxnOutcome Changed(const TxnItem& item) {
  const bool is_one_row = RowsOf(item) == KeyRange::Only(item.row);
  return {Fail(Code::kConflict, "{} {} has been written since the transaction read it",
               is_one_row ? "row" : "the range from row", Quoted(item.row))};
}

TxnOutcome Blocked(Blocker blocker) {
  Status status =
      Fail(Code::kConflict, "row {} is locked by another transaction", Quoted(blocker.locked.row));
  return {std::move(status), std::move(blocker)};
}

}  // namespace stele
