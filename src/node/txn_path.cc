#include "node/txn_path.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/errors.h"
#include "node/metered_request.h"
#include "node/table_view.h"
#include "node/tickets.h"
#include "node/txn_checks.h"
#include "node/txn_read_path.h"
#include "node/write_path.h"
#include "tablet/txn_writes.h"

namespace stele {
namespace {

constexpr size_t kMaxHastyItems = 64;

Result<TxnReply> Conclude(Result<TxnReply> reply, const Status& refusal, FailurePoints& failures,
                          std::optional<FailurePoint> point) {
  if (!reply.ok()) return reply;
  if (const Status reached = point ? failures.Reach(*point) : Status(); !reached.ok()) {
    return Status(Code::kOutcomeUnknown, std::string(reached.message()));
  }
  STELE_RETURN_IF_ERROR(refusal);
  return reply;
}

}  // namespace

// Hands the parts of a step that writes to their tablets.
class PendingTxnStep::Dispatch {
 public:
  Dispatch(PendingTxnStep& step, const CallContext& context, const TxnRequest& request)
      : step_(step),
        site_(step.site_),
        reply_(step.reply_),
        context_(context),
        request_(request),
        order_(request.items.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [this](uint32_t index) { return PlaceOf(index); });
  }

  Status Run(uint64_t bytes) {
    STELE_RETURN_IF_ERROR(CheckRowsDiffer());
    STELE_RETURN_IF_ERROR(Admit(bytes));
    const bool is_decision = request_.step == TxnStep::kCommit || request_.step == TxnStep::kDecide;
    return is_decision ? WriteAtPrimary() : WriteItems();
  }

 private:
  std::tuple<TableId, std::string_view, bool> PlaceOf(uint32_t index) const {
    const TxnItem& item = request_.items[index];
    return {item.table, item.row, item.mutations.empty()};
  }

  Status CheckRowsDiffer() const {
    if (request_.step > TxnStep::kCommit) return {};
    const auto twice = std::ranges::adjacent_find(order_, [this](uint32_t a, uint32_t b) {
      const TxnItem& first = request_.items[a];
      const TxnItem& second = request_.items[b];
      return first.table == second.table && first.row == second.row &&
             (request_.step == TxnStep::kPrewrite || !second.mutations.empty());
    });
    if (twice == order_.end()) return {};
    return Invalid("a step writes row {} in two items", Quoted(request_.items[*twice].row));
  }

  // Writers may be waiting for the intents that any other step ends, so it must not wait for them.
  bool StartsWork() const {
    return request_.step == TxnStep::kPrewrite ||
           (request_.step == TxnStep::kCommit && !request_.since);
  }

  Status Admit(uint64_t bytes) const {
    if (!StartsWork()) return {};
    // No flush frees these, so it does not wait.
    if (request_.step == TxnStep::kPrewrite &&
        site_.budget.meter().intent_bytes >= site_.budget.memtable_limit()) {
      return Fail(Code::kOverloaded, "unfinished transactions hold all the memory that they may");
    }
    return site_.admission.Admit(context_, bytes);
  }

  // Returns false if the tablet takes no writes.
  Result<bool> Offer(const Route& route, std::span<const uint32_t> indexes, std::string_view row) {
    if (route.tablet == nullptr) return route.damage;
    Tablet& tablet = *route.tablet;
    if (StartsWork()) STELE_RETURN_IF_ERROR(site_.admission.AdmitTo(context_, route.tablet));
    STELE_ASSIGN_OR_RETURN(std::optional<WriteTicket> ticket,
                           WriteTxnStep(tablet, {request_, indexes, context_.may_block, reply_}));
    if (!ticket) {
      // A refusal that the log did not take is void: the tablet's successor may yet commit.
      for (const uint32_t index : indexes) reply_.outcomes[index] = TxnOutcome();
      return false;
    }
    site_.admission.OnWritten(*ticket);
    if (!tablet.intents().IsEmpty()) site_.sweeper.Wake();
    tablet.load().Count(row, std::max<size_t>(indexes.size(), 1));
    step_.tickets_.push_back(std::move(*ticket));
    return true;
  }

  Status WriteAtPrimary() {
    const RowName& primary = request_.txn.primary;
    TableView table(site_.host, primary.table, context_, Need::kWrites);
    STELE_RETURN_IF_ERROR(table.Open());
    while (true) {
      STELE_ASSIGN_OR_RETURN(const bool taken, Offer(table->Of(primary.row), order_, primary.row));
      if (taken) break;
      STELE_RETURN_IF_ERROR(table.Refresh());
    }
    if (reply_.fate != TxnFate::kOpen && reply_.fate != TxnFate::kElsewhere) {
      step_.point_ = FailurePoint::kTxnDecided;
    }
    const auto has_failed = [](const TxnOutcome& outcome) { return !outcome.status.ok(); };
    if (request_.step == TxnStep::kCommit && std::ranges::none_of(reply_.outcomes, has_failed)) {
      reply_.outcomes.clear();
      step_.refusal_ = RefusalFor(reply_.fate);
    }
    return {};
  }

  Status WriteItems() {
    for (std::span<const uint32_t> left = order_; !left.empty();) {
      const TableId table = request_.items[left.front()].table;
      const auto part = Leading(left, [table](const TxnItem& item) { return item.table == table; });
      STELE_RETURN_IF_ERROR(WriteTable(table, part));
      left = left.subspan(part.size());
    }
    if (step_.tickets_.empty() || request_.step == TxnStep::kForget) return {};
    step_.point_ = request_.step == TxnStep::kPrewrite ? FailurePoint::kTxnPrewritten
                                                       : FailurePoint::kTxnResolved;
    return {};
  }

  Status WriteTable(TableId id, std::span<const uint32_t> left) {
    TableView table(site_.host, id, context_, Need::kWrites);
    if (const Status opened = table.Open(); !opened.ok()) return FailItems(left, opened);
    while (!left.empty()) {
      const std::string_view row = request_.items[left.front()].row;
      const Route& route = table->Of(row);
      const auto part =
          Leading(left, [&route](const TxnItem& item) { return route.rows.Contains(item.row); });
      const Result<bool> taken = Offer(route, part, row);
      Status status = taken.status();
      if (taken.ok() && !*taken) {
        status = table.Refresh();
        if (status.ok()) continue;
        if (table.routes() == nullptr) return FailItems(left, status);
      }
      if (!status.ok()) STELE_RETURN_IF_ERROR(FailItems(part, status));
      left = left.subspan(part.size());
    }
    return {};
  }

  template <typename Belongs>
  std::span<const uint32_t> Leading(std::span<const uint32_t> indexes, Belongs belongs) const {
    const auto item_of = [this](uint32_t index) -> const TxnItem& { return request_.items[index]; };
    return {indexes.begin(), std::ranges::partition_point(indexes, belongs, item_of)};
  }

  Status FailItems(std::span<const uint32_t> indexes, const Status& status) {
    if (status.code() == Code::kWouldBlock) return status;
    for (const uint32_t index : indexes) reply_.outcomes[index] = {status};
    return {};
  }

  PendingTxnStep& step_;
  const TxnSite& site_;
  TxnReply& reply_;
  const CallContext& context_;
  const TxnRequest& request_;
  std::vector<uint32_t> order_;  // Of the items.
};

Status PendingTxnStep::Start(const CallContext& context, const TxnRequest& request) {
  STELE_ASSIGN_OR_RETURN(bytes_, CheckTxnRequest(request));
  if (!context.may_block &&
      (bytes_ > kMaxHastyWriteBytes || request.items.size() > kMaxHastyItems)) {
    return WouldBlock();
  }
  reply_.outcomes.resize(request.items.size());
  const TxnStep step = request.step;
  if (!MayWrite(request) || step == TxnStep::kDecide) {
    STELE_RETURN_IF_ERROR(ReadTxnStep(site_.host, site_.budget.meter(), context, request, reply_));
    if (!MayWrite(request) || reply_.fate != TxnFate::kOpen) return {};
  }
  Status started = Dispatch(*this, context, request).Run(bytes_);
  // After kWouldBlock the step is repeated, which finds done what some tablets have taken.
  if (!started.ok() || step == TxnStep::kForget) {
    NotifyTickets<TxnReply>(tickets_, {}, {}, [](const Result<TxnReply>& /*reply*/) {});
    tickets_.clear();
  }
  return started;
}

RequestTally PendingTxnStep::Tally(const TxnRequest& request) const {
  return {refusal_.ok() ? FirstFailure(reply_.outcomes) : refusal_.code(), request.items.size(),
          bytes_};
}

Result<TxnReply> PendingTxnStep::Wait() && {
  STELE_RETURN_IF_ERROR(AwaitTickets(tickets_, {}));
  return Conclude(std::move(reply_), refusal_, site_.failures, point_);
}

void PendingTxnStep::Notify(DataService::TxnCallback done, metrics::RequestMeter* meter) && {
  if (tickets_.empty()) return done(std::move(*this).Wait());
  NotifyTickets<TxnReply>(
      tickets_, {}, std::move(reply_),
      [done = std::move(done), refusal = refusal_, &failures = site_.failures, point = point_](
          Result<TxnReply> reply) { done(Conclude(std::move(reply), refusal, failures, point)); },
      meter);
}

}  // namespace stele
