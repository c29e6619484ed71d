#include "service/txn_settle.h"

#include "base/errors.h"

namespace stele {
namespace {

Status UnlessDropped(const Status& status) {
  return status.code() == Code::kNotFound ? Status() : status;
}

}  // namespace

Result<TxnFate> AskFate(DataService& data, const CallContext& context, const TxnRef& txn,
                        TxnFate if_open) {
  const Result<TxnReply> reply =
      data.Transact(context, {.step = TxnStep::kDecide, .txn = txn, .fate = if_open});
  STELE_RETURN_IF_ERROR(UnlessDropped(reply.status()));
  return reply.ok() ? reply->fate : TxnFate::kAborted;
}

Result<TxnFate> Settle(DataService& data, const CallContext& context, const Blocker& blocker,
                       TxnFate if_open) {
  STELE_ASSIGN_OR_RETURN(
      const TxnFate fate,
      AskFate(data, context, blocker.txn, blocker.is_overdue ? TxnFate::kExpired : if_open));
  if (fate == TxnFate::kOpen) return fate;
  STELE_RETURN_IF_ERROR(ResolveRows(data, context, blocker.txn, fate, {&blocker.locked, 1}));
  return fate;
}

Status ResolveRows(DataService& data, const CallContext& context, const TxnRef& txn, TxnFate fate,
                   std::span<const RowName> rows) {
  TxnRequest request{.step = TxnStep::kResolve, .txn = txn, .fate = fate};
  for (size_t i = 0; i < rows.size(); ++i) {
    request.items.push_back({.table = rows[i].table, .row = rows[i].row});
    // A table at a time, so that the loss of one cannot be taken for the loss of all.
    if (i + 1 < rows.size() && rows[i + 1].table == rows[i].table) continue;
    const Result<TxnReply> reply = data.Transact(context, request);
    request.items.clear();
    STELE_RETURN_IF_ERROR(UnlessDropped(reply.status()));
    if (!reply.ok()) continue;
    for (const TxnOutcome& outcome : reply->outcomes) {
      STELE_RETURN_IF_ERROR(UnlessDropped(outcome.status));
    }
  }
  return {};
}

}  // namespace stele
