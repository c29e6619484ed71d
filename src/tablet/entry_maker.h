// Turns a mutation's steps into entries, reading the row where a step's effect depends on it.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "tablet/mutation_steps.h"
#include "tablet/row_lookup.h"

namespace stele {

// The row that a mutation changes, as of the write before it.
struct RowTarget {
  std::string_view row;
  const VersionSlot& tablet;
  const TableLayout& layout;
  Sequence sequence = 0;  // Of the mutation.
  int64_t now_nanos = 0;
  bool may_block = true;
};

// For one mutation.
class EntryMaker {
 public:
  explicit EntryMaker(const RowTarget& target) : target_(target) {}

  // Appends to `entries`, whose sequences then give only the order within the mutation. They refer
  // to the steps' memory and to this object's.
  Status Make(const MutationSteps& mutation, std::vector<Entry>& entries);
  // What increments and appends produced, as a piece. Empty if there were none.
  std::string_view Produced(Buffer& out) const;

 private:
  // What the steps so far have done to a column.
  struct Mark {
    bool written = false;
    bool deleted = false;  // In whole or in part.
    bool cleared = false;  // A counter's stored history has been deleted.
    bool settled = false;  // Nothing more has to be learnt from what is stored.
    std::optional<Entry> produced;
    std::string value;  // That of `produced`.
  };

  // The stored versions of a column that hold a rank.
  struct Ranks {
    std::string qualifier;
    uint64_t count = 0;
    Timestamp last = 0;
    bool needs_delete = false;  // One of them may go, or others are stored beyond them.
  };

  Result<std::vector<MutationStep>> FindFirstVersions(const MutationSteps& mutation);
  Status Add(const MutationStep& step, Sequence order);
  Status Modify(const MutationStep& step, Sequence order);
  Status RestateCounter(const MutationStep& step);
  Status Delete(const MutationStep& step, Sequence order);
  Status CutCounters(const MutationStep& step, const FamilyLayout& family, Sequence order);
  Status DeletePushedOut(const MutationStep& step, const FamilyLayout& family);
  void DeleteBeyond(const Ranks& ranks, const FamilyLayout& family);
  void AddDelete(ColumnKey column, bool oldest_first, TimeRange time, Sequence order);

  // Calls `visit` with the resolver at each stored entry of the family, or of the step's column.
  template <typename Visit>
  Status ReadStored(const MutationStep& step, const FamilyLayout& family, Visit visit);
  std::string_view Own(std::string_view bytes) { return owned_.emplace_back(bytes); }

  const RowTarget& target_;
  std::vector<Entry>* entries_ = nullptr;
  std::deque<std::string> owned_;

  TimeRange cut_time_{kMaxTimestamp, kMinTimestamp};  // Spans all deletes of part of time.
  bool marks_writes_ = false;
  std::map<ColumnKey, Mark> marks_;
  // By family; kScopeFamily stands for the row.
  std::set<FamilyId> deleted_families_;
  std::set<FamilyId> cleared_families_;
  std::set<FamilyId> settled_families_;
  size_t produced_bytes_ = 0;

  Snapshot snapshot_;
  Judgement judgement_;
  RowLookup lookup_;
  GroupId gathered_group_ = 0;
  RowResolver resolver_;
};

}  // namespace stele
