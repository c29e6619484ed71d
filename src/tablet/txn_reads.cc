#include "tablet/txn_reads.h"

#include <algorithm>

#include "base/errors.h"
#include "tablet/receipts.h"
#include "tablet/validation.h"

namespace stele {
namespace {

IntentTable::View Look(Tablet& tablet, const TxnItem& item) {
  Snapshot snapshot = tablet.Read();
  if (!snapshot || tablet.intents().IsClearAt(snapshot.sequence)) return {std::move(snapshot)};
  const KeyRange rows = RowsOf(item);
  return tablet.intents().Look({&rows, 1});
}

bool IsApplied(const Intent& intent) { return intent.held->end >= NoteEnd::kApplied; }

}  // namespace

Result<TxnFate> FateAt(const Snapshot& snapshot, const IntentTable& intents, WriteToken id,
                       bool may_block) {
  if (intents.HasCommit(id, snapshot.sequence)) return TxnFate::kCommitted;
  return FindFate(snapshot, id, may_block);
}

Result<std::optional<TxnFate>> FateIn(Tablet& tablet, WriteToken id, bool may_block) {
  // The note first: once that is gone, a later snapshot shows the receipt that took its place.
  const bool has_commit = tablet.intents().HasCommit(id, tablet.Read().sequence);
  const Snapshot snapshot = tablet.Read();
  if (!snapshot) return std::nullopt;
  if (has_commit) return std::optional(TxnFate::kCommitted);
  STELE_ASSIGN_OR_RETURN(const TxnFate fate, FindFate(snapshot, id, may_block));
  return std::optional(fate);
}

Result<std::optional<IntentTable::View>> LookToRead(Tablet& tablet, const TxnItem& item,
                                                    bool may_block) {
  IntentTable::View view = Look(tablet, item);
  if (std::ranges::any_of(view.intents, IsApplied)) {
    if (!may_block) return WouldBlock();
    if (!tablet.writer().AwaitVisible()) return std::nullopt;
    view = Look(tablet, item);
  }
  if (!view.snapshot) return std::nullopt;
  return std::optional(std::move(view));
}

std::optional<Blocker> BlockerIn(const IntentTable::View& view, const IntentTable& intents,
                                 WriteToken id) {
  for (const Intent& intent : view.intents) {
    if (intent.txn().id != id && intent.held->end != NoteEnd::kDropped) {
      return intents.BlockerOf(intent);
    }
  }
  return std::nullopt;
}

Result<std::optional<TxnOutcome>> Validate(Tablet& tablet, WriteToken id, const TxnItem& item,
                                           const std::optional<Stamp>& stamp, bool may_block) {
  // With a stamp, an intent that has been applied counts as a change, visible or not.
  STELE_ASSIGN_OR_RETURN(
      std::optional<IntentTable::View> looked,
      stamp ? std::optional(Look(tablet, item)) : LookToRead(tablet, item, may_block));
  if (!looked || !looked->snapshot) return std::nullopt;
  const IntentTable::View& view = *looked;
  if (stamp) {
    STELE_ASSIGN_OR_RETURN(const bool changed, HasChanged(view.snapshot, item, *stamp, may_block));
    if (changed) return std::optional(Changed(item));
  }
  if (std::optional<Blocker> blocker = BlockerIn(view, tablet.intents(), id)) {
    return std::optional(Blocked(std::move(*blocker)));
  }
  return std::optional(TxnOutcome{.stamp = StampOf(view.snapshot), .tablet = tablet.id()});
}

}  // namespace stele
