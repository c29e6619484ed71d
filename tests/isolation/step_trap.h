// Stands between a client and its cluster, to interrupt a commit at a chosen step.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/plain_relay.h"

namespace stele::isolation {

// Such as "before prewrite", "amid resolve" and "after commit".
const std::vector<std::string>& CommitMoments();

// Thread-safe if `spring` is.
class StepTrap final : public test::PlainRelay {
 public:
  // `spring` runs each time that `moment` comes, perhaps in a callback. Amid a step, only some of
  // its rows have been sent. If `spring` returns, the step goes on.
  StepTrap(DataService& data, std::string moment, std::function<void()> spring)
      : PlainRelay(data), moment_(std::move(moment)), spring_(std::move(spring)) {}

  Result<TxnReply> Transact(const CallContext& context, const TxnRequest& request) override;
  Status StartTransact(const CallContext& context, const TxnRequest& request,
                       TxnCallback done) override;

 private:
  void Approach(const CallContext& context, const TxnRequest& request);

  const std::string moment_;
  const std::function<void()> spring_;
};

}  // namespace stele::isolation
