#include "hbase/procedures.h"

#include "base/guid.h"
#include "base/hash.h"

namespace stele::hbase {
namespace {

// No other node has it. Java takes it as a positive number.
uint64_t NewId() { return Hash(NewGuid()) >> 2 | uint64_t{1} << 62; }

}  // namespace

Outcome Procedures::Run(Nonce nonce, Duration patience, std::function<Outcome()> work,
                        uint64_t& id) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<Procedure> procedure;
  if (const auto known = by_nonce_.find(nonce); known != by_nonce_.end()) {
    procedure = known->second;
  } else if (by_id_.size() - finished_.size() >= kMaxUnfinished) {
    return {Exception::kPleaseHold, "too many changes are under way"};
  } else {
    procedure = std::make_shared<Procedure>(Procedure{NewId(), nonce});
    by_id_.emplace(procedure->id, procedure);
    if (nonce) by_nonce_.emplace(nonce, procedure);
    tasks_.Post(pool_, [this, procedure, work = std::move(work)] { Finish(procedure, work()); });
  }
  changed_.wait_for(lock, patience, [&] { return procedure->outcome.has_value(); });
  id = procedure->outcome ? kDone : procedure->id;
  return procedure->outcome.value_or(Outcome());
}

void Procedures::Finish(const std::shared_ptr<Procedure>& procedure, Outcome outcome) {
  const std::lock_guard lock(mutex_);
  if (!outcome.ok()) {
    // A retry starts afresh.
    by_nonce_.erase(procedure->nonce);
    procedure->nonce = {};
  }
  procedure->outcome = std::move(outcome);
  finished_.push_back(procedure);
  if (finished_.size() > kFinishedKept) {
    by_id_.erase(finished_.front()->id);
    by_nonce_.erase(finished_.front()->nonce);
    finished_.pop_front();
  }
  changed_.notify_all();
}

std::optional<Outcome> Procedures::OutcomeOf(uint64_t id) {
  if (id == kDone) return Outcome();
  const std::lock_guard lock(mutex_);
  if (const auto known = by_id_.find(id); known != by_id_.end()) return known->second->outcome;
  // Told that it is not found, the asynchronous client would take it to have succeeded.
  return Outcome(Exception::kIo,
                 "the change may or may not have been made: this node did not begin it, or has "
                 "restarted since");
}

}  // namespace stele::hbase
