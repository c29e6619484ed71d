// The one place that decides what deletes, overwrites, counters and retention leave of a row.
// Reads, writes, flushes and compactions all go through it, which is why they agree.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tablet/entry_merger.h"
#include "tablet/layout.h"
#include "tablet/row_parts.h"
#include "tablet/time_deletes.h"

namespace stele {

// The terms on which rows are judged.
struct Judgement {
  const TableLayout* layout = nullptr;
  std::span<const PastRule> past_rules;  // By family, then oldest first.
  int64_t now_nanos = 0;
  // The time for rules that depend on rank. Ranks hold only until the next write, so whoever
  // judges less than all writes must use a moment when its newest was the newest of all.
  int64_t ranked_at_nanos = 0;
  bool may_block = true;
};

enum class Verdict : uint8_t {
  kVisible,
  kExpired,    // By its own expiry. It still holds its rank.
  kPushedOut,  // By the versions before it.
  kAged,       // By the family's age limit alone.
  kDelete,     // The entry is a delete of a column, and is worth keeping.
};

// The qualifier under which kScopeFamily holds the deletes of a family.
class FamilyScope {
 public:
  explicit FamilyScope(FamilyId family) { StoreFixed(bytes_.data(), family); }
  ColumnKey column() const { return {kScopeFamily, {bytes_.data(), bytes_.size()}}; }

 private:
  std::array<char, sizeof(FamilyId)> bytes_;
};

// Yields a row's versions in order, each once and folded, and leaves out the deleted and the
// overwritten. An error ends the row, and stays in status().
class RowResolver {
 public:
  // Both arguments must outlast the row. May be called again for the same parts.
  void Start(const RowParts& parts, const Judgement& judgement);

  // False at the end.
  bool Next();
  // What Next found. They last until the resolver moves.
  const Entry& entry() const { return entry_; }
  Verdict verdict() const { return verdict_; }
  const FamilyLayout& family() const { return *family_; }
  bool starts_column() const { return starts_column_; }

  // Passes over the rest of entry()'s column.
  void SkipColumn() {
    if (Upcoming() != nullptr) merger_.Seek(column_, true);
  }
  // Passes over the rest of the row, which unlike that takes no search.
  void SkipRow() { merger_.SeekToEnd(); }
  // Forward only.
  void Seek(const ColumnKey& column) { merger_.Seek(column, false); }

  // The deletes of the row and of families, in their stored order, less some that others imply.
  std::span<const TimeDelete> scope_deletes() const { return scope_deletes_; }
  const Status& status() const { return merger_.status(); }
  // How many deletes and deleted cells it has passed since the last call.
  uint64_t TakeDeadCount() { return std::exchange(dead_count_, 0); }

 private:
  struct PastRank {
    uint64_t versions = 0;
    Timestamp latest = 0;
  };
  struct CounterWrite {
    Sequence sequence;
    Timestamp timestamp;
    int64_t number;
    bool sets;
  };

  // The next entry, if it is in the current column.
  const Entry* Upcoming() const {
    const Entry* next = merger_.Peek();
    return next != nullptr && next->column == column_ ? next : nullptr;
  }
  void ReadScopeDeletes();
  // False if the family has been dropped.
  bool EnterFamily(FamilyId id);
  void EnterColumn(const ColumnKey& column);

  // These take entry_, and return whether it is to be yielded.
  bool TakeDelete();
  bool TakeVersion();
  bool TakeCounter();

  bool Survives(const Entry& entry, Sequence overwritten_at);
  bool SurvivesPastRules(const Entry& entry, Sequence overwritten_at);
  Sequence ApplyPastRules(const Entry& entry, Sequence removed_at);
  void FoldOperands();
  void SetNumber(int64_t number);

  EntryMerger merger_;
  const Judgement* judgement_ = nullptr;
  Entry entry_;
  Verdict verdict_ = Verdict::kVisible;
  bool starts_column_ = false;
  std::array<char, sizeof(int64_t)> number_{};
  uint64_t dead_count_ = 0;

  // At each level, a floor is the latest delete of all time: nothing written before it survives.
  Sequence row_floor_ = 0;
  std::vector<TimeDelete> scope_deletes_;

  const FamilyLayout* family_ = nullptr;
  Sequence family_floor_ = 0;
  std::vector<TimeDelete> family_deletes_;  // Of part of time, the row's included.
  DeleteTimeline family_timeline_;          // Of those.
  std::span<const PastRule> past_rules_;
  Timestamp oldest_kept_ = kMinTimestamp;

  ColumnKey column_;
  std::string qualifier_;  // Backs column_ in a wide row.
  Sequence column_floor_ = 0;
  // Those whose range has begun. A past rule needs to know when a version was first deleted, not
  // only whether, so where there is one they are in the list instead.
  OpenDeletes open_deletes_;
  std::vector<TimeDelete> column_deletes_;
  bool yielded_in_column_ = false;
  uint64_t rank_ = 0;
  Timestamp previous_timestamp_ = 0;
  Sequence previous_sequence_ = kMaxSequence;  // Of the previous put, if there was one.
  std::vector<PastRank> past_ranks_;
  std::vector<CounterWrite> counter_writes_;
};

}  // namespace stele
