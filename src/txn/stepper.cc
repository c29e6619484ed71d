#include "txn/stepper.h"

#include <algorithm>
#include <set>
#include <thread>
#include <utility>

#include "base/errors.h"
#include "base/hash.h"
#include "service/txn_settle.h"

namespace stele::txn {
namespace {

using namespace std::chrono_literals;

// Waits for a live transaction double from the first, and come to 64 ms: a few syncs of a log.
constexpr Duration kFirstWait = 250us;
constexpr unsigned kMaxWaits = 8;

// Of two that each hold a lock that the other wants, one waits and the other gives way at once. The
// hash keeps that from always being the same client.
bool Outranks(WriteToken own, WriteToken other) {
  const auto rank = [](WriteToken id) {
    return std::pair(Hash({}, id.client ^ Hash({}, id.serial)), id);
  };
  return rank(own) < rank(other);
}

bool IsHopeless(const TxnOutcome& outcome) { return !outcome.status.ok() && !outcome.blocker; }
bool HasFailed(const TxnOutcome& outcome) { return !outcome.status.ok(); }

}  // namespace

Status FirstFailure(const TxnReply& reply) {
  auto failed = std::ranges::find_if(reply.outcomes, IsHopeless);
  if (failed == reply.outcomes.end()) failed = std::ranges::find_if(reply.outcomes, HasFailed);
  return failed == reply.outcomes.end() ? Status() : failed->status;
}

Result<TxnFate> ForceFate(DataService& data, const CallContext& context, const TxnRef& txn) {
  STELE_ASSIGN_OR_RETURN(
      const TxnReply reply,
      data.Transact(context, {.step = TxnStep::kDecide, .txn = txn, .fate = TxnFate::kAborted}));
  return reply.fate;
}

Result<CallContext> Stepper::Timely() const {
  const Duration left = deadline_ - clock_.Now();
  if (left <= Duration::zero()) return Fail(Code::kExpired, "the transaction's timeout has passed");
  return CallContext{.timeout = std::min(left, context_.timeout)};
}

Result<TxnReply> Stepper::Try(const TxnRequest& request, bool holds_locks) const {
  const bool commits = request.step == TxnStep::kCommit;
  for (unsigned waits = 0;;) {
    STELE_ASSIGN_OR_RETURN(const CallContext context, Timely());
    // A commit that is cut off leaves its outcome in doubt.
    STELE_ASSIGN_OR_RETURN(TxnReply reply, data_.Transact(commits ? context_ : context, request));
    if (!commits && reply.outcomes.size() != request.items.size()) {
      return Corruption("a node answered for {} items of {}", reply.outcomes.size(),
                        request.items.size());
    }
    if (std::ranges::none_of(reply.outcomes, HasFailed)) return reply;
    if (std::ranges::any_of(reply.outcomes, IsHopeless)) return reply;

    const Result<const Blocker*> live = SettleAll(context, reply);
    if (!live.ok()) {
      // The doubt is about another transaction. This one has done nothing.
      const Code code = live.status().code();
      return Fail(code == Code::kOutcomeUnknown ? Code::kUnavailable : code,
                  "cannot settle a transaction that is in the way: {}", live.status().message());
    }
    if (*live == nullptr) continue;
    if (waits == kMaxWaits || (holds_locks && !Outranks(id_, (*live)->txn.id))) return reply;
    std::this_thread::sleep_for(kFirstWait * (1U << waits++));
  }
}

Result<TxnReply> Stepper::Run(const TxnRequest& request, bool holds_locks) const {
  Result<TxnReply> reply = Try(request, holds_locks);
  if (reply.ok()) STELE_RETURN_IF_ERROR(FirstFailure(*reply));
  return reply;
}

Result<const Blocker*> Stepper::SettleAll(const CallContext& context, const TxnReply& reply) const {
  // Settling one intent clears its tablet. Any in other tablets show again at the next attempt.
  std::set<WriteToken> settled;
  for (const TxnOutcome& outcome : reply.outcomes) {
    if (!outcome.blocker || !settled.insert(outcome.blocker->txn.id).second) continue;
    STELE_ASSIGN_OR_RETURN(const TxnFate fate,
                           Settle(data_, context, *outcome.blocker, TxnFate::kOpen));
    if (fate == TxnFate::kOpen) return &*outcome.blocker;
  }
  return nullptr;
}

}  // namespace stele::txn
