#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/errors.h"
#include "bulk/run.h"
#include "model/piece.h"

namespace stele::bulk {

// The records of many runs as one, by a tree of losers. For one thread.
class RunMerger {
 public:
  // Call it once, before the rest.
  Status Seek(std::span<const SortedRun* const> runs, std::string_view row) {
    for (const SortedRun* run : runs) {
      STELE_ASSIGN_OR_RETURN(std::unique_ptr<RunCursor> cursor, run->Seek(row, scratch_));
      if (cursor->valid()) cursors_.push_back(std::move(cursor));
    }
    losers_.resize(cursors_.size());
    if (!cursors_.empty()) winner_ = Play(1);
    return {};
  }

  bool valid() const { return !cursors_.empty() && cursors_[winner_]->valid(); }
  // These require valid(). The record's bytes last until Advance.
  const records::Record& record() const { return cursors_[winner_]->record(); }
  Status Advance() {
    STELE_RETURN_IF_ERROR(cursors_[winner_]->Advance());
    for (size_t node = (cursors_.size() + winner_) / 2; node > 0; node /= 2) {
      if (Precedes(losers_[node], winner_)) std::swap(losers_[node], winner_);
    }
    return {};
  }

 private:
  bool Precedes(size_t first, size_t second) const {
    const RunCursor& a = *cursors_[first];
    const RunCursor& b = *cursors_[second];
    if (!a.valid() || !b.valid()) return a.valid();
    const int order = CompareBytes(a.record().row, b.record().row);
    return order != 0 ? order < 0 : a.record().order < b.record().order;
  }

  // Returns the winner under `node`. The cursors are the nodes from their count onward.
  size_t Play(size_t node) {
    if (node >= cursors_.size()) return node - cursors_.size();
    size_t winner = Play(2 * node);
    losers_[node] = Play(2 * node + 1);
    if (Precedes(losers_[node], winner)) std::swap(losers_[node], winner);
    return winner;
  }

  Buffer scratch_;
  std::vector<std::unique_ptr<RunCursor>> cursors_;
  std::vector<size_t> losers_;
  size_t winner_ = 0;
};

}  // namespace stele::bulk
