// What it means for a step of a transaction that a sending of it went unanswered.
#pragma once

#include "base/errors.h"
#include "service/txn_request.h"

namespace stele {

// Whether the step, if it arrives late, can still change something.
inline bool StepCanWrite(TxnStep step) {
  return step != TxnStep::kRead && step != TxnStep::kStamp && step != TxnStep::kValidate;
}

// What to report of a kCommit that was sent again. Unless it has committed, the earlier sending may
// yet do so, whatever this one was told: only kDecide can rule that out.
inline Result<TxnReply> CommitInDoubt(Result<TxnReply> reply) {
  if (reply.ok() ? reply->fate == TxnFate::kCommitted
                 : reply.status().code() == Code::kOutcomeUnknown) {
    return reply;
  }
  return Fail(Code::kOutcomeUnknown, "the commit was sent and may have been applied{}{}",
              reply.ok() ? "" : ": ", reply.status().message());
}

}  // namespace stele
