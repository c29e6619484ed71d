// A transaction's step on its way through a node: checked, admitted, shared out among tablets, and
// then awaited.
#pragma once

#include <optional>
#include <vector>

#include "node/admission.h"
#include "node/host.h"
#include "node/txn_sweeper.h"
#include "service/txn_request.h"

namespace stele {

namespace metrics {
class RequestMeter;
}
struct RequestTally;

// The parts of a node that transactions use.
struct TxnSite {
  TabletHost& host;
  Admission& admission;
  MemoryBudget& budget;
  TxnSweeper& sweeper;
  FailurePoints& failures;
};

// A step whose writes, if it has any, are on their way to the log. Finish it one way or the other.
class PendingTxnStep {
 public:
  explicit PendingTxnStep(const TxnSite& site) : site_(site) {}

  // If this fails, nothing was written.
  Status Start(const CallContext& context, const TxnRequest& request);

  // So far. REQUIRES, for these two: it has started.
  RequestTally Tally(const TxnRequest& request) const;
  bool Commits(const TxnRequest& request) const {
    return request.step == TxnStep::kCommit && reply_.fate == TxnFate::kCommitted;
  }

  // These make the writes visible once they are durable, and report. `meter` is as for
  // NotifyTickets.
  Result<TxnReply> Wait() &&;
  void Notify(DataService::TxnCallback done, metrics::RequestMeter* meter) &&;

 private:
  class Dispatch;

  const TxnSite& site_;
  std::vector<WriteTicket> tickets_;
  uint64_t bytes_ = 0;
  TxnReply reply_;
  Status refusal_;                     // Of a commit. It too must wait until its cause is durable.
  std::optional<FailurePoint> point_;  // To reach then.
};

}  // namespace stele
