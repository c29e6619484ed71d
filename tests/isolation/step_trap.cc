#include "isolation/step_trap.h"

#include <map>

#include "service/txn_request.h"

namespace stele::isolation {
namespace {

const std::map<TxnStep, std::string> kStepNames = {
    {TxnStep::kPrewrite, "prewrite"}, {TxnStep::kValidate, "validate"},
    {TxnStep::kCommit, "commit"},     {TxnStep::kDecide, "decide"},
    {TxnStep::kResolve, "resolve"},   {TxnStep::kForget, "forget"}};

// Empty if the step is no part of a commit.
std::string MomentOf(const char* when, TxnStep step) {
  const auto name = kStepNames.find(step);
  return name == kStepNames.end() ? "" : when + (" " + name->second);
}

}  // namespace

const std::vector<std::string>& CommitMoments() {
  static const std::vector<std::string> moments = [] {
    std::vector<std::string> all = {"amid prewrite", "amid resolve"};
    for (const auto& [step, name] : kStepNames) {
      for (const char* when : {"before", "after"}) all.push_back(MomentOf(when, step));
    }
    return all;
  }();
  return moments;
}

void StepTrap::Approach(const CallContext& context, const TxnRequest& request) {
  if (moment_ == MomentOf("before", request.step)) spring_();
  if (moment_ == MomentOf("amid", request.step) && request.items.size() > 1) {
    TxnRequest part = request;
    part.items.pop_back();
    static_cast<void>(data().Transact({.timeout = context.timeout}, part));
    spring_();
  }
}

Result<TxnReply> StepTrap::Transact(const CallContext& context, const TxnRequest& request) {
  Approach(context, request);
  Result<TxnReply> reply = data().Transact(context, request);
  if (moment_ == MomentOf("after", request.step)) spring_();
  return reply;
}

Status StepTrap::StartTransact(const CallContext& context, const TxnRequest& request,
                               TxnCallback done) {
  Approach(context, request);
  if (moment_ != MomentOf("after", request.step)) {
    return data().StartTransact(context, request, std::move(done));
  }
  return data().StartTransact(context, request,
                              [spring = spring_, done = std::move(done)](Result<TxnReply> reply) {
                                spring();
                                done(std::move(reply));
                              });
}

}  // namespace stele::isolation
