#include "router/routed_write.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/errors.h"
#include "router/call_in_rounds.h"
#include "router/patience.h"
#include "router/request_copy.h"
#include "router/write_ledger.h"
#include "service/request_rules.h"

namespace stele::router {
namespace {

// Whether the answer to a first sending of the whole request is the answer to the call.
bool IsFinal(const Result<WriteReply>& reply) {
  if (!reply.ok()) return !CallsForResending(reply.status());
  return std::ranges::none_of(reply->outcomes, CallsForResending, &RowOutcome::status);
}

Patience PatienceFor(Routing& routing, const CallContext& context) {
  return {routing, std::min<Duration>(context.timeout, kMaxWriteTimeout)};
}

}  // namespace

class Writes::Rounds final : public CallInRounds<WriteReply> {
 public:
  // It borrows the request's memory, until Detach.
  Rounds(Writes& writes, const CallContext& context, const WriteRequest& request, Patience patience,
         DataService::WriteCallback done)
      : CallInRounds(writes.routing_, writes.running_, writes.resending_, std::move(patience),
                     std::move(done)),
        context_(context),
        request_(request) {}

  // The first round is one of these three. If SendWhole fails, drop the write.
  Status SendWhole(Peer& owner) {
    ++unanswered_;
    context_.timeout = patience_.AttemptTimeout();
    Status status = owner.hosted().StartWrite(
        context_, request_, [this, self = shared_from_this()](Result<WriteReply> reply) {
          OnWhole(std::move(reply));
          self->Release();
        });
    if (!IsPassing(status)) return status;
    OnWhole(status);
    Release();
    return {};
  }

  void OnWhole(Result<WriteReply> reply) {
    const std::lock_guard lock(mutex_);
    if (IsFinal(reply)) {
      final_.emplace(std::move(reply));
    } else {
      Settle(ledger().TakeWhole(), std::move(reply));
    }
  }

  void SendParts() override {
    std::unique_lock lock(mutex_);
    if (ended_) return;
    std::vector<WritePart> parts = ledger().TakeParts(routing_.locator.cache().Of(request_.table));
    unanswered_ += parts.size();
    context_.timeout = patience_.AttemptTimeout();
    // After mere refusals there is no receipt to look for, which a tablet's new owner would have to
    // fetch from the store.
    request_.is_retry |= ledger().in_doubt();
    lock.unlock();

    // The parts that can leave at once do not wait for those that cannot.
    std::vector<std::pair<std::shared_ptr<Peer>, std::shared_ptr<const WritePart>>> slow;
    for (WritePart& taken : parts) {
      std::shared_ptr<Peer> owner = std::move(taken.owner);  // No callback may own its own peer.
      auto part = std::make_shared<const WritePart>(std::move(taken));
      if (owner == nullptr) {
        OnPart(*part, Unserved(part->indexes.empty() ? part->range.start
                                                     : request_.rows[part->indexes.front()].row));
      } else if (parts.size() == 1 || !Send(*owner, part, false)) {
        slow.emplace_back(std::move(owner), std::move(part));
      }
    }
    for (const auto& [owner, part] : slow) Send(*owner, part, true);
  }

  // Lets the write outlast its caller. REQUIRES: the first round is still held.
  void Detach() {
    std::unique_lock lock(mutex_);
    if (unanswered_ == 1 && !HasOpen()) return;
    lock.unlock();
    principal_ = context_.principal;
    const WriteRequest kept = copy_.Keep(request_);
    const auto entry = running_.Add(shared_from_this());
    lock.lock();
    context_.principal = principal_;
    request_ = kept;
    entry_ = entry;
  }

  void Abandon() override {
    std::unique_lock lock(mutex_);
    if (ended_) return;
    const Status closing = Fail(Code::kUnavailable, "the router is shutting down");
    End(lock, unanswered_ > 0 ? ErrorInDoubt(closing) : ledger().Close(closing));
  }

 private:
  // Returns false, having done nothing, if it would have to wait and may not.
  bool Send(Peer& owner, const std::shared_ptr<const WritePart>& part, bool may_block) {
    WriteRequest request = request_;
    std::vector<RowWrite> rows;
    std::vector<uint32_t> positions;
    if (request.delete_rows != nullptr) request.delete_rows = &part->range;
    if (part->indexes.size() < request.rows.size()) {
      rows.reserve(part->indexes.size());
      positions.reserve(part->indexes.size());
      for (const uint32_t index : part->indexes) {
        rows.push_back(request.rows[index]);
        positions.push_back(request.positions.empty() ? index : request.positions[index]);
      }
      request.rows = rows;
      request.positions = positions;
    }
    CallContext context = context_;
    context.may_block = may_block;
    const Status status = owner.hosted().StartWrite(
        context, request, [this, self = shared_from_this(), part](Result<WriteReply> reply) {
          OnPart(*part, std::move(reply));
        });
    if (status.code() == Code::kWouldBlock && !may_block) return false;
    if (!status.ok()) OnPart(*part, status);
    return true;
  }

  void OnPart(const WritePart& part, Result<WriteReply> reply) {
    {
      const std::lock_guard lock(mutex_);
      Settle(part, std::move(reply));
    }
    Release();
  }

  // These require mutex_.
  WriteLedger& ledger() {
    if (ledger_ == nullptr) ledger_ = WriteLedger::For(request_);
    return *ledger_;
  }
  bool HasOpen() const override { return ledger_ != nullptr && ledger_->HasOpen(); }

  TargetsByTable Targets() override {
    TargetsByTable tables;
    tables[request_.table] = ledger().Targets();
    return tables;
  }

  Result<WriteReply> Close(const Status& cause) override {
    if (final_) return std::move(*final_);
    return ledger().Close(cause);
  }

  void Settle(const WritePart& part, Result<WriteReply> reply) {
    if (!ended_) OnSettled(ledger().Settle(part, std::move(reply)));
  }

  std::string principal_;
  RequestCopy copy_;

  // Only whoever holds the round open changes these two, and may read them without the lock.
  CallContext context_;
  WriteRequest request_;
  std::optional<Result<WriteReply>> final_;
  std::unique_ptr<WriteLedger> ledger_;  // Null if there is a `final_`.
};

Result<WriteReply> Writes::Write(const CallContext& context, WriteRequest request) {
  STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Peer> owner, Prepare(request));
  Patience patience = PatienceFor(routing_, context);
  std::optional<Result<WriteReply>> first;
  if (owner != nullptr) {
    CallContext attempt = context;
    attempt.timeout = patience.AttemptTimeout();
    if (IsFinal(first.emplace(owner->hosted().Write(attempt, request)))) return std::move(*first);
  }
  Awaited<Result<WriteReply>> result;
  const auto write =
      std::make_shared<Rounds>(*this, context, request, std::move(patience), result.Setter());
  first ? write->OnWhole(std::move(*first)) : write->SendParts();
  write->Release();
  return result.Take();
}

Status Writes::Start(const CallContext& context, WriteRequest request,
                     DataService::WriteCallback done) {
  STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Peer> owner, Prepare(request));
  if (owner == nullptr && !context.may_block) return WouldBlock();
  const auto write = std::make_shared<Rounds>(*this, context, request,
                                              PatienceFor(routing_, context), std::move(done));
  if (owner == nullptr) {
    write->SendParts();
  } else {
    STELE_RETURN_IF_ERROR(write->SendWhole(*owner));
  }
  write->Detach();
  write->Release();
  return {};
}

Result<std::shared_ptr<Peer>> Writes::Prepare(WriteRequest& request) {
  // Its parts might each pass where the whole must not.
  STELE_RETURN_IF_ERROR(CheckWrite(request).status());
  if (!request.token) request.token = {client_, ++serials_};
  return routing_.locator.cache().Of(request.table).SoleOwner(request.rows, &RowWrite::row);
}

}  // namespace stele::router
