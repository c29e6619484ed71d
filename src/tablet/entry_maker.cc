#include "tablet/entry_maker.h"

#include <algorithm>

#include "base/errors.h"
#include "stele/limits.h"
#include "stele/row.h"

namespace stele {
namespace {

// The place of entries that restate what was stored before the mutation. Its steps come after.
constexpr Sequence kBeforeAllSteps = 1;

bool HasCounters(const TableLayout& layout) {
  return std::ranges::find(layout.families(), FamilyKind::kCounter, &FamilyLayout::kind) !=
         layout.families().end();
}

std::string Describe(const FamilyLayout& family, std::string_view qualifier) {
  return Quoted(fmt::format("{}:{}", family.name, qualifier));
}

// Dates `next`, which `step` writes, to follow `stored`. A new version has as long to live as the
// old one had, and a replacement ends when the old one would have.
void Succeed(const Entry& stored, const MutationStep& step, int64_t now_nanos,
             int64_t nanos_per_tick, Entry& next) {
  const FamilyLayout& family = *step.family;
  const bool is_spared =
      stored.timestamp == step.timestamp && family.rule.PushesOut(1, stored.timestamp, now_nanos);
  const bool is_new_version = step.makes_version && family.kind == FamilyKind::kPlain && !is_spared;
  next.timestamp =
      std::max(step.timestamp, Saturate(WideNanos{stored.timestamp} + (is_new_version ? 1 : 0)));
  next.until = stored.until;
  if (!is_new_version || stored.until == kMaxTimestamp) return;
  next.until =
      Saturate(stored.until + (WideNanos{next.timestamp} - stored.timestamp) * nanos_per_tick);
}

}  // namespace

template <typename Visit>
Status EntryMaker::ReadStored(const MutationStep& step, const FamilyLayout& family, Visit visit) {
  if (!snapshot_) {
    snapshot_ = Snapshot(target_.tablet.Current(), target_.sequence - 1);
    judgement_ = snapshot_.version->JudgeAt(target_.now_nanos, target_.may_block);
  }
  if (std::exchange(gathered_group_, family.group) != family.group) {
    STELE_RETURN_IF_ERROR(
        lookup_.GatherGroup(snapshot_, target_.row, family.group, target_.may_block));
  }
  const bool one_column = step.kind <= OperationKind::kDeleteColumn;
  const ColumnKey first{family.id, one_column ? step.qualifier : ""};
  resolver_.Start(lookup_.parts(), judgement_);
  resolver_.Seek(first);
  while (resolver_.Next() && resolver_.family().id == family.id &&
         (!one_column || resolver_.entry().column == first)) {
    STELE_RETURN_IF_ERROR(visit(resolver_.entry(), resolver_.verdict()));
  }
  return resolver_.status();
}

// Gives each delete of a first version the time of its version, and drops those that find none.
Result<std::vector<MutationStep>> EntryMaker::FindFirstVersions(const MutationSteps& mutation) {
  struct Column {
    size_t wanted = 0;
    size_t taken = 0;
    std::vector<TimeRange> versions;
  };
  std::map<ColumnKey, Column> columns;
  for (const MutationStep& step : mutation.steps) {
    if (step.takes_first) ++columns[step.column()].wanted;
  }
  std::vector<MutationStep> steps;
  for (MutationStep step : mutation.steps) {
    if (step.takes_first) {
      Column& column = columns[step.column()];
      const auto note = [&](const Entry& stored, Verdict verdict) -> Status {
        const bool is_known =
            !column.versions.empty() && column.versions.back().Contains(stored.timestamp);
        if (verdict != Verdict::kVisible || is_known) return {};
        TimeRange time = TimeRange::At(stored.timestamp);
        if (step.family->kind == FamilyKind::kCounter) {
          time = {};
        } else if (mutation.scale.IsCoarser()) {
          STELE_ASSIGN_OR_RETURN(const Timestamp seen, mutation.scale.FromTable(stored.timestamp));
          time = mutation.scale.ToTable(TimeRange::At(seen));
        }
        column.versions.push_back(time);
        if (column.versions.size() == column.wanted) resolver_.SkipRow();
        return {};
      };
      if (column.taken == 0) STELE_RETURN_IF_ERROR(ReadStored(step, *step.family, note));
      if (column.taken++ >= column.versions.size()) continue;
      step.time = column.versions[column.taken - 1];
    }
    steps.push_back(step);
  }
  return steps;
}

Status EntryMaker::Make(const MutationSteps& mutation, std::vector<Entry>& entries) {
  entries_ = &entries;
  std::span<const MutationStep> steps = mutation.steps;
  std::vector<MutationStep> found;
  if (std::ranges::any_of(steps, &MutationStep::takes_first)) {
    STELE_ASSIGN_OR_RETURN(found, FindFirstVersions(mutation));
    steps = found;
  }
  for (const MutationStep& step : steps) {
    if (!step.IsDelete() || step.time.IsAll()) continue;
    cut_time_ = {std::min(cut_time_.min, step.time.min), std::max(cut_time_.max, step.time.max)};
  }
  marks_writes_ = std::ranges::any_of(steps, &MutationStep::ReadsColumn) ||
                  (cut_time_.min <= cut_time_.max && HasCounters(target_.layout));
  Sequence order = kBeforeAllSteps;
  for (const MutationStep& step : steps) STELE_RETURN_IF_ERROR(Add(step, ++order));
  for (const auto& [column, mark] : marks_) {
    if (mark.produced) entries.push_back(*mark.produced);
  }
  return {};
}

std::string_view EntryMaker::Produced(Buffer& out) const {
  PieceWriter piece;
  piece.Start(out);
  for (const auto& [column, mark] : marks_) {
    if (mark.produced) piece.Add({column, mark.produced->timestamp, 0, kMaxTimestamp, mark.value});
  }
  return piece.empty() ? std::string_view() : piece.Finish(false);
}

Status EntryMaker::Add(const MutationStep& step, Sequence order) {
  if (step.IsDelete()) return Delete(step, order);
  if (step.ReadsColumn()) return Modify(step, order);
  const FamilyLayout& family = *step.family;
  if (marks_writes_) marks_[step.column()].written = true;
  if (step.kind == OperationKind::kPut) {
    entries_->push_back({step.column(), step.timestamp, order, step.number, step.value,
                         EntryKind::kPut, family.oldest_first});
    return {};
  }
  entries_->push_back({step.column(), step.timestamp, order, kMaxTimestamp,
                       Own(EncodeInt64(step.number)), EntryKind::kOperand});
  const bool can_age = family.kind == FamilyKind::kCounter && family.rule.limits_age();
  return can_age ? RestateCounter(step) : Status();
}

// An operand must not revive a counter that has aged out, nor rest on one that a compaction is
// free to drop. So what is stored is written again, as a value or as a delete.
Status EntryMaker::RestateCounter(const MutationStep& step) {
  if (std::exchange(marks_[step.column()].settled, true)) return {};
  bool exists = false;
  STELE_RETURN_IF_ERROR(ReadStored(step, *step.family, [&](const Entry& stored, Verdict verdict) {
    if (verdict == Verdict::kVisible) {
      exists = true;
      entries_->push_back(
          {step.column(), stored.timestamp, kBeforeAllSteps, kMaxTimestamp, Own(stored.value)});
    }
    return Status();
  }));
  if (!exists) AddDelete(step.column(), false, {}, kBeforeAllSteps);
  return {};
}

Status EntryMaker::Modify(const MutationStep& step, Sequence order) {
  const FamilyLayout& family = *step.family;
  Mark& mark = marks_[step.column()];
  if (mark.written || mark.deleted || deleted_families_.contains(kScopeFamily) ||
      deleted_families_.contains(family.id)) {
    return Invalid("an increment or append of {} cannot follow another change to it in a mutation",
                   Describe(family, step.qualifier));
  }
  const bool increments = step.kind == OperationKind::kIncrement;
  const int64_t tick = NanosPerTick(target_.layout.schema().unit);
  produced_bytes_ -= mark.value.size();
  if (!mark.produced) {
    Entry& next = mark.produced.emplace(
        Entry{step.column(), step.first_timestamp.value_or(step.timestamp), order});
    if (increments) mark.value = EncodeInt64(0);
    STELE_RETURN_IF_ERROR(ReadStored(step, family, [&](const Entry& stored, Verdict verdict) {
      if (verdict != Verdict::kVisible || !step.time.Contains(stored.timestamp)) return Status();
      mark.value = stored.value;
      Succeed(stored, step, target_.now_nanos, tick, next);
      resolver_.SkipRow();
      return Status();
    }));
  }
  if (step.ttl_micros > 0) {
    mark.produced->until =
        Saturate(WideNanos{mark.produced->timestamp} * tick + WideNanos{step.ttl_micros} * 1000);
  }
  if (increments) {
    const std::optional<int64_t> number = DecodeInt64(mark.value);
    if (!number) {
      return Fail(Code::kFailedPrecondition, "cannot increment {}: it holds {} bytes, not 8",
                  Describe(family, step.qualifier), mark.value.size());
    }
    mark.value = EncodeInt64(
        static_cast<int64_t>(static_cast<uint64_t>(*number) + static_cast<uint64_t>(step.number)));
  } else if (mark.value.size() + step.value.size() > kMaxValueBytes) {
    return Invalid("an append would take {} over the limit of {} bytes",
                   Describe(family, step.qualifier), kMaxValueBytes);
  } else {
    mark.value += step.value;
  }
  mark.produced->value = mark.value;
  produced_bytes_ += mark.value.size();
  if (produced_bytes_ <= kMaxRowBytes) return {};
  return Invalid("the appends of a mutation would produce over {} bytes", kMaxRowBytes);
}

void EntryMaker::AddDelete(ColumnKey column, bool oldest_first, TimeRange time, Sequence order) {
  entries_->push_back({column,
                       oldest_first ? time.min : time.max,
                       order,
                       oldest_first ? time.max : time.min,
                       {},
                       EntryKind::kDelete,
                       oldest_first});
}

Status EntryMaker::Delete(const MutationStep& step, Sequence order) {
  const bool whole = step.time.IsAll();
  if (!whole) {
    for (const FamilyLayout& family : step.family != nullptr
                                          ? std::span(step.family, 1)
                                          : std::span(target_.layout.families())) {
      STELE_RETURN_IF_ERROR(family.kind == FamilyKind::kCounter ? CutCounters(step, family, order)
                                                                : DeletePushedOut(step, family));
    }
  }
  const bool is_stored =
      whole || step.family == nullptr || step.family->kind != FamilyKind::kCounter;
  if (step.kind == OperationKind::kDeleteColumn) {
    if (is_stored) AddDelete(step.column(), step.family->oldest_first, step.time, order);
    if (!marks_writes_) return {};
    Mark& mark = marks_[step.column()];
    mark.deleted = true;
    mark.cleared |= whole;
    return {};
  }
  const FamilyId scope = step.family != nullptr ? step.family->id : kScopeFamily;
  if (is_stored) {
    const std::string_view name =
        scope == kScopeFamily ? "" : Own(FamilyScope(scope).column().qualifier);
    AddDelete({kScopeFamily, name}, false, step.time, order);
  }
  if (marks_writes_) deleted_families_.insert(scope);
  if (marks_writes_ && whole) cleared_families_.insert(scope);
  return {};
}

// A counter's operands are folded as they meet, so a delete of part of time must take all of it
// or none. Its history runs from an unknown time up to its timestamp.
Status EntryMaker::CutCounters(const MutationStep& step, const FamilyLayout& family,
                               Sequence order) {
  const bool one_column = step.kind == OperationKind::kDeleteColumn;
  for (auto at = marks_.lower_bound({family.id, one_column ? step.qualifier : ""});
       at != marks_.end() &&
       (one_column ? at->first == step.column() : at->first.family == family.id);
       ++at) {
    if (!at->second.written && !at->second.produced) continue;
    return Invalid("a delete of a range of time cannot follow a write to counter {} in a mutation",
                   Describe(family, at->first.qualifier));
  }
  if (cleared_families_.contains(kScopeFamily) || cleared_families_.contains(family.id)) return {};
  return ReadStored(step, family, [&](const Entry& stored, Verdict verdict) {
    if (verdict != Verdict::kVisible || step.time.min > stored.timestamp) return Status();
    const auto mark = marks_.find(stored.column);
    if (mark != marks_.end() && mark->second.cleared) return Status();
    if (step.time.min != kMinTimestamp || step.time.max < stored.timestamp) {
      return Fail(Code::kFailedPrecondition,
                  "cannot delete part of the history of counter {}; delete it whole",
                  Describe(family, stored.column.qualifier));
    }
    const ColumnKey column{family.id, Own(stored.column.qualifier)};
    marks_[column].cleared = true;
    AddDelete(column, false, {}, order);
    return Status();
  });
}

// Versions that a limit has pushed out may still be stored, and must not move up into the places
// that this delete frees. Finding none proves nothing: a merge in the memtable drops them, and a
// replay of the log may bring them back.
Status EntryMaker::DeletePushedOut(const MutationStep& step, const FamilyLayout& family) {
  const bool frees_no_place = !family.oldest_first && step.time.min == kMinTimestamp;
  if (!family.rule.limits_versions() || frees_no_place) return {};
  if (settled_families_.contains(family.id)) return {};
  if (step.kind != OperationKind::kDeleteColumn) {
    settled_families_.insert(family.id);
  } else if (std::exchange(marks_[step.column()].settled, true)) {
    return {};
  }
  Ranks ranks;
  STELE_RETURN_IF_ERROR(ReadStored(step, family, [&](const Entry& stored, Verdict verdict) {
    if (resolver_.starts_column()) {
      DeleteBeyond(ranks, family);
      ranks = {std::string(stored.column.qualifier)};
    }
    if (verdict == Verdict::kPushedOut) {
      ranks.needs_delete = true;
      resolver_.SkipColumn();
    } else if (verdict == Verdict::kVisible || verdict == Verdict::kExpired) {
      ++ranks.count;
      ranks.last = stored.timestamp;
      ranks.needs_delete |= cut_time_.Contains(stored.timestamp);
    }
    return Status();
  }));
  DeleteBeyond(ranks, family);
  return {};
}

void EntryMaker::DeleteBeyond(const Ranks& ranks, const FamilyLayout& family) {
  if (!ranks.needs_delete || !family.rule.PushesOut(ranks.count, kMinTimestamp, target_.now_nanos))
    return;
  if (ranks.last == (family.oldest_first ? kMaxTimestamp : kMinTimestamp)) return;
  AddDelete(
      {family.id, Own(ranks.qualifier)}, family.oldest_first,
      family.oldest_first ? TimeRange::From(ranks.last + 1) : TimeRange::Through(ranks.last - 1),
      kBeforeAllSteps);
}

}  // namespace stele
