#include "node/arbiter.h"

#include <algorithm>
#include <map>

#include "base/errors.h"
#include "service/txn_settle.h"
#include "tablet/txn_reads.h"

namespace stele {
namespace {

// Long enough for a commit that is going well.
constexpr Duration kWriterPatience = std::chrono::milliseconds(100);
// A reader has its answer without tidying up, so it spends little on that.
constexpr Duration kTidyingTimeout = std::chrono::seconds(1);

Status Unsettled(const Intent& intent, const Status& cause) {
  const bool needs_operator = cause.code() == Code::kIoError || cause.code() == Code::kCorruption;
  return Fail(needs_operator ? cause.code() : Code::kUnavailable,
              "row {} is locked by a transaction that cannot be settled: {}",
              Quoted(intent.entry->row), cause.message());
}

}  // namespace

Result<bool> Arbiter::HasCommitted(const CallContext& context, Tablet& tablet,
                                   const Snapshot& snapshot, const Intent& intent) {
  const HeldNote& held = *intent.held;
  // A commit in this tablet counts from when it is visible, with all else that it wrote.
  if (const NoteEnd end = held.end; end != NoteEnd::kNone) return end == NoteEnd::kApplied;
  if (!context.may_block) return WouldBlock();
  const TxnRef& txn = intent.txn();
  const bool is_local =
      txn.primary.table == tablet.table() && tablet.rows().Contains(txn.primary.row);
  const Result<TxnFate> fate = is_local ? FateAt(snapshot, tablet.intents(), txn.id, true)
                                        : AskFate(routed_, context, txn, TxnFate::kOpen);
  // The primary may have forgotten one that was applied meanwhile.
  if (held.end == NoteEnd::kApplied) return true;
  if (!fate.ok()) return Unsettled(intent, fate.status());

  CallContext tidying = context;
  tidying.timeout = std::min(context.timeout, kTidyingTimeout);
  const Blocker blocker = tablet.intents().BlockerOf(intent);
  // The sweeper makes up for a failure of either.
  if (*fate != TxnFate::kOpen) {
    const TxnRequest resolve{.step = TxnStep::kResolve,
                             .txn = txn,
                             .items = {{blocker.locked.table, blocker.locked.row}},
                             .fate = *fate};
    (void)own_.StartTransact(tidying, resolve, [](const Result<TxnReply>& /*reply*/) {});
  } else if (blocker.is_overdue) {
    (void)Settle(routed_, tidying, blocker, TxnFate::kExpired);
  }
  return *fate == TxnFate::kCommitted;
}

// It keeps to one snapshot, so a stream of new intents cannot hold it up.
Result<bool> Arbiter::ReadThrough(const CallContext& context, Tablet& tablet,
                                  std::span<const KeyRange> ranges, Snapshot& snapshot) {
  while (true) {
    IntentTable::View view = tablet.intents().Look(ranges);
    if (!view.snapshot) return false;
    const Sequence sequence = view.snapshot.sequence;
    std::map<WriteToken, bool> has_committed;
    std::vector<const HeldNote*> shown;
    for (const Intent& intent : view.intents) {
      // A transaction commits only after its prewrites are visible.
      if (intent.held->begun_at > sequence) continue;
      const auto [known, is_new] = has_committed.emplace(intent.txn().id, false);
      if (is_new) {
        STELE_ASSIGN_OR_RETURN(known->second, HasCommitted(context, tablet, view.snapshot, intent));
      }
      if (known->second) shown.push_back(intent.held.get());
    }
    // A transaction is shown whole, and may have locked more rows after the snapshot: here, or in
    // the tablet's successor.
    if (!has_committed.empty() && !tablet.Read()) return false;
    const auto has_grown = [=](const HeldNote* held) { return held->last_begun_at > sequence; };
    if (std::ranges::any_of(shown, has_grown)) continue;

    Draft draft(std::move(view.snapshot), meter_);
    for (const HeldNote* held : shown) {
      for (const KeyRange& rows : ranges) {
        for (const TxnNote::Entry& entry : EntriesWithin(held->note, rows)) {
          draft.AddRuns(entry.row, entry.runs);
        }
      }
    }
    snapshot = std::move(draft).Finish();
    return true;
  }
}

Status Arbiter::Clear(const CallContext& context, Tablet& tablet, std::span<const Intent> intents) {
  if (!context.may_block) return WouldBlock();
  tablet.intents().AwaitEnd(intents, std::min(kWriterPatience, context.timeout));
  for (const Intent& intent : intents) {
    if (intent.held->end != NoteEnd::kNone) continue;
    const Result<TxnFate> fate =
        Settle(routed_, context, tablet.intents().BlockerOf(intent), TxnFate::kAborted);
    if (!fate.ok()) return Unsettled(intent, fate.status());
  }
  return {};
}

}  // namespace stele
