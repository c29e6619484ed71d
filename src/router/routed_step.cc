#include "router/routed_step.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/errors.h"
#include "router/call_in_rounds.h"
#include "router/patience.h"
#include "router/step_ledger.h"
#include "service/request_rules.h"

namespace stele::router {
namespace {

// The answer to a kCommit that is known to reach beyond its primary's tablet. An earlier sending
// may have found the tablets otherwise, so a retry must ask.
std::optional<TxnReply> KnownElsewhere(const LocationCache& cache, const TxnRequest& request) {
  if (request.step != TxnStep::kCommit || request.is_retry) return std::nullopt;
  const RowName& primary = request.txn.primary;
  const LocationCache::View places = cache.Of(primary.table);
  const Place* place = places.Find({primary.row});
  if (place == nullptr) return std::nullopt;
  const KeyRange& rows = place->rows;
  const auto is_within = [&](const TxnItem& item) {
    return item.table == primary.table && rows.Contains(item.row) &&
           (!item.end || rows.end.empty() || (!item.end->empty() && *item.end <= rows.end));
  };
  if (std::ranges::all_of(request.items, is_within)) return std::nullopt;
  return TxnReply{.fate = TxnFate::kElsewhere, .tablet_rows = rows};
}

}  // namespace

class Steps::Rounds final : public CallInRounds<TxnReply> {
 public:
  Rounds(Steps& steps, const CallContext& context, TxnRequest request, Patience patience,
         DataService::TxnCallback done)
      : CallInRounds(steps.routing_, steps.running_, steps.resending_, std::move(patience),
                     std::move(done)),
        principal_(context.principal),
        priority_(context.priority),
        request_(std::move(request)) {}

  // The first round is one of these three. If SendWhole fails, drop the step.
  Status SendWhole(Peer& owner, bool may_block) {
    ++unanswered_;
    const auto answer = [this, self = shared_from_this()](Result<TxnReply> reply) {
      OnWhole(std::move(reply));
      self->Release();
    };
    Status status = owner.hosted().StartTransact(
        {principal_, patience_.AttemptTimeout(), priority_, may_block}, request_, answer);
    if (!IsPassing(status)) return status;
    answer(status);
    return {};
  }

  void OnWhole(Result<TxnReply> reply) {
    const std::lock_guard lock(mutex_);
    Settle(ledger_.TakeWhole(), std::move(reply));
  }

  void SendParts() override {
    struct Sending {
      std::shared_ptr<Peer> owner;
      TxnRequest request;
      DataService::TxnCallback answer;
    };
    std::vector<Sending> sendings;
    std::unique_lock lock(mutex_);
    if (ended_) return;
    for (StepPart& part : ledger_.TakeParts(routing_.locator.cache())) {
      if (part.owner == nullptr) {
        Settle(part, Unserved(ledger_.RowOf(part)));
        continue;
      }
      // No callback may own its own peer.
      Sending& sending = sendings.emplace_back(Sending{std::move(part.owner)});
      sending.request = ledger_.RequestFor(part);
      sending.answer = [this, self = shared_from_this(), part = std::move(part)](
                           Result<TxnReply> reply) { OnPart(part, std::move(reply)); };
    }
    unanswered_ += sendings.size();
    CallContext context{principal_, patience_.AttemptTimeout(), priority_};
    lock.unlock();

    // The parts that can leave at once do not wait for those that cannot.
    for (const bool may_block : {sendings.size() == 1, true}) {
      context.may_block = may_block;
      for (auto& [owner, request, answer] : sendings) {
        if (owner == nullptr) continue;
        const Status status = owner->hosted().StartTransact(context, request, answer);
        if (status.code() == Code::kWouldBlock && !may_block) continue;
        if (!status.ok()) answer(status);
        owner = nullptr;
      }
    }
  }

  // Lets the step outlast its caller. REQUIRES: the first round is still held.
  void Detach() {
    const auto entry = running_.Add(shared_from_this());
    const std::lock_guard lock(mutex_);
    entry_ = entry;
  }

  void Abandon() override {
    std::unique_lock lock(mutex_);
    if (!ended_) End(lock, Fail(Code::kOutcomeUnknown, "the router is shutting down"));
  }

 private:
  void OnPart(const StepPart& part, Result<TxnReply> reply) {
    {
      const std::lock_guard lock(mutex_);
      Settle(part, std::move(reply));
    }
    Release();
  }

  // These require mutex_.
  bool HasOpen() const override { return ledger_.HasOpen(); }
  TargetsByTable Targets() override { return ledger_.Targets(); }
  Result<TxnReply> Close(const Status& cause) override { return ledger_.Close(cause); }

  void Settle(const StepPart& part, Result<TxnReply> reply) {
    if (!ended_) OnSettled(ledger_.Settle(part, std::move(reply)));
  }

  const std::string principal_;
  const Priority priority_;
  const TxnRequest request_;
  StepLedger ledger_{request_};
};

Result<TxnReply> Steps::Transact(const CallContext& context, const TxnRequest& request) {
  STELE_RETURN_IF_ERROR(CheckRoutable(request));
  if (auto reply = KnownElsewhere(routing_.locator.cache(), request)) return std::move(*reply);
  Patience patience(routing_, std::min<Duration>(context.timeout, kMaxWriteTimeout));
  std::optional<Result<TxnReply>> first;
  if (const std::shared_ptr<Peer> owner = SoleOwnerOf(routing_.locator.cache(), request)) {
    first.emplace(owner->hosted().Transact(
        {context.principal, patience.AttemptTimeout(), context.priority}, request));
    if (IsFinalAnswer(*first)) return std::move(*first);
  }
  Awaited<Result<TxnReply>> result;
  const auto step =
      std::make_shared<Rounds>(*this, context, request, std::move(patience), result.Setter());
  first ? step->OnWhole(std::move(*first)) : step->SendParts();
  step->Release();
  return result.Take();
}

Status Steps::Start(const CallContext& context, const TxnRequest& request,
                    DataService::TxnCallback done) {
  STELE_RETURN_IF_ERROR(CheckRoutable(request));
  if (auto reply = KnownElsewhere(routing_.locator.cache(), request)) {
    done(std::move(*reply));
    return {};
  }
  const std::shared_ptr<Peer> owner = SoleOwnerOf(routing_.locator.cache(), request);
  if (owner == nullptr && !context.may_block) return WouldBlock();
  const auto step = std::make_shared<Rounds>(
      *this, context, request,
      Patience(routing_, std::min<Duration>(context.timeout, kMaxWriteTimeout)), std::move(done));
  if (owner == nullptr) {
    step->SendParts();
  } else {
    STELE_RETURN_IF_ERROR(step->SendWhole(*owner, context.may_block));
  }
  step->Detach();
  step->Release();
  return {};
}

}  // namespace stele::router
