// Sends the steps of one transaction, and gets them past the intents of others where it can.
#pragma once

#include "service/service.h"
#include "service/txn_request.h"

namespace stele::txn {

// The failure among the outcomes that no retry would cure, or else the first.
Status FirstFailure(const TxnReply& reply);

// Asks the primary for the fate, and aborts the transaction if that is still open.
Result<TxnFate> ForceFate(DataService& data, const CallContext& context, const TxnRef& txn);

// For one thread at a time.
class Stepper {
 public:
  Stepper(DataService& data, Clock& clock, Duration call_timeout, WriteToken id, Instant deadline)
      : data_(data),
        clock_(clock),
        context_{.timeout = call_timeout},
        id_(id),
        deadline_(deadline) {}

  WriteToken id() const { return id_; }
  // For a call that the transaction's deadline must not cut short.
  const CallContext& patient() const { return context_; }
  // For any other. kExpired after the deadline.
  Result<CallContext> Timely() const;

  // Repeats the step while all that is wrong is intents whose transactions are over, or soon are.
  // The reply has an outcome for each item, unless it is to kCommit.
  Result<TxnReply> Try(const TxnRequest& request, bool holds_locks = false) const;
  // The same, but it fails if an item does.
  Result<TxnReply> Run(const TxnRequest& request, bool holds_locks = false) const;

 private:
  // Returns the blocker that is still open, or null if it has settled them all.
  Result<const Blocker*> SettleAll(const CallContext& context, const TxnReply& reply) const;

  DataService& data_;
  Clock& clock_;
  const CallContext context_;
  const WriteToken id_;
  const Instant deadline_;
};

}  // namespace stele::txn
