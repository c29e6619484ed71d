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

  // These make the writes visible once they are durable, and report.
  Result<TxnReply> Wait() &&;
  void Notify(DataService::TxnCallback done) &&;

 private:
  class Dispatch;

  const TxnSite& site_;
  std::vector<WriteTicket> tickets_;
  TxnReply reply_;
  Status refusal_;                     // Of a commit. It too must wait until its cause is durable.
  std::optional<FailurePoint> point_;  // To reach then.
};

}  // namespace stele
