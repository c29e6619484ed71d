#pragma once

#include <forward_list>
#include <span>
#include <string_view>
#include <vector>

#include "model/piece.h"
#include "tablet/run.h"

namespace stele {

// What the memtables and files hold of one row, in no particular order. Refers to their memory.
class RowParts {
 public:
  void Clear() {
    parts_.clear();
    wide_runs_.clear();
    floor_ = 0;
  }
  void Add(const RowPart& part) { parts_.push_back(part); }
  void AddRun(std::string_view run) {
    const std::string_view first = RunReader::FirstPiece(run);
    parts_.push_back({first, piece::Continues(first) ? &wide_runs_.emplace_front(run) : nullptr});
  }
  // A delete of a range has removed what was written to the row before `sequence`.
  void set_floor(Sequence sequence) { floor_ = sequence; }

  bool empty() const { return parts_.empty(); }
  std::span<const RowPart> parts() const { return parts_; }
  Sequence floor() const { return floor_; }
  bool IsOneWidePart() const {
    return parts_.size() == 1 && piece::Continues(parts_[0].first_piece);
  }

  // The row's only piece, if that is all there is and it holds nothing but cells, one to a column
  // and all with timestamps in `time`. Otherwise empty. Such a row needs no merging.
  std::string_view PlainPiece(TimeRange time) const {
    if (parts_.size() != 1 || parts_[0].may_hold_dropped_families) return {};
    const std::string_view piece = parts_[0].first_piece;
    if (!piece::IsPlainRow(piece)) return {};
    if (floor_ == 0 && time.IsAll()) return piece;
    PieceReader reader(piece);
    for (Entry entry; reader.Next(entry);) {
      if (entry.sequence + parts_[0].base_sequence < floor_) return {};
      if (!time.Contains(entry.timestamp)) return {};
      if (floor_ == 0 && (piece::Flags(piece) & piece::kOneTimestamp) != 0) break;
    }
    return piece;
  }

 private:
  std::vector<RowPart> parts_;
  std::forward_list<RunReader> wide_runs_;
  Sequence floor_ = 0;
};

}  // namespace stele
