#include "node/txn_read_path.h"

#include "base/errors.h"
#include "node/table_view.h"
#include "tablet/point_read.h"
#include "tablet/txn_reads.h"
#include "tablet/validation.h"

namespace stele {
namespace {

class TxnReader {
 public:
  TxnReader(TabletHost& host, MemtableMeter& meter, const CallContext& context,
            const TxnRequest& request, TxnReply& reply)
      : host_(host), meter_(meter), context_(context), request_(request), reply_(reply) {}

  Status Decide() {
    const TxnRef& txn = request_.txn;
    STELE_ASSIGN_OR_RETURN(
        reply_.fate,
        InTablet<TxnFate>(txn.primary.table, txn.primary.row, false, [&](Tablet& tablet) {
          return FateIn(tablet, txn.id, context_.may_block);
        }));
    return {};
  }

  Status TakeStamp() {
    const TxnItem& item = request_.items.front();
    const bool from_end = request_.spec.reversed && item.end;
    STELE_ASSIGN_OR_RETURN(const auto view, Look(item, from_end));
    reply_.tablet_rows = tablet_->rows();
    reply_.outcomes.front() = {.stamp = StampOf(view.snapshot), .tablet = tablet_->id()};
    return {};
  }

  // The reads come first, so that all the items hold together at the instant of the last.
  Status ReadAndValidate(size_t reads) {
    for (size_t i = 0; i < reads; ++i) STELE_RETURN_IF_ERROR(Report(i, Read(request_.items[i])));
    for (size_t i = 0; i < request_.items.size(); ++i) {
      const TxnItem& item = request_.items[i];
      TxnOutcome& outcome = reply_.outcomes[i];
      const bool is_fresh = i < reads && !item.read;
      if (is_fresh ? i + 1 == reads || !outcome.status.ok()
                   : !outcome.status.ok() && !outcome.blocker) {
        continue;
      }
      Result<TxnOutcome> checked = Validate(item, is_fresh ? outcome.stamp : item.read);
      if (checked.ok() && checked->status.ok()) {
        if (outcome.blocker) continue;
        checked->cells = std::move(outcome.cells);
      }
      STELE_RETURN_IF_ERROR(Report(i, std::move(checked)));
    }
    return {};
  }

 private:
  Status Report(size_t index, Result<TxnOutcome> outcome) {
    if (outcome.status().code() == Code::kWouldBlock) return outcome.status();
    reply_.outcomes[index] = outcome.ok() ? std::move(*outcome) : TxnOutcome{outcome.status()};
    return {};
  }

  // Has `visit` answer for the tablet that holds `row`, or the rows just before it, or else for
  // that tablet's successor.
  template <typename Answer, typename Visit>
  Result<Answer> InTablet(TableId table, std::string_view row, bool before, Visit visit) {
    if (!table_ || table_id_ != table || table_->routes() == nullptr) {
      table_id_ = table;
      STELE_RETURN_IF_ERROR(table_.emplace(host_, table, context_, Need::kReads).Open());
    }
    for (TableView& view = *table_;;) {
      const Route& route = before ? view->Before(row) : view->Of(row);
      if (route.tablet == nullptr) return route.damage;
      tablet_ = route.tablet.get();
      STELE_ASSIGN_OR_RETURN(std::optional<Answer> answer, visit(*tablet_));
      if (answer) {
        tablet_->load().Count(before ? tablet_->rows().start : row);
        return std::move(*answer);
      }
      STELE_RETURN_IF_ERROR(view.Refresh());
    }
  }

  Result<IntentTable::View> Look(const TxnItem& item, bool from_end) {
    return InTablet<IntentTable::View>(
        item.table, from_end && item.end ? *item.end : item.row, from_end,
        [&](Tablet& tablet) { return LookToRead(tablet, item, context_.may_block); });
  }

  Result<TxnOutcome> Read(const TxnItem& item) {
    STELE_ASSIGN_OR_RETURN(IntentTable::View view, Look(item, false));
    if (auto blocker = BlockerIn(view, tablet_->intents(), request_.txn.id)) {
      return Blocked(std::move(*blocker));
    }
    if (!plan_ || layout_ != view.snapshot.version->layout) {
      layout_ = nullptr;
      STELE_RETURN_IF_ERROR(plan_.emplace().Compile(request_.spec, *view.snapshot.version->layout));
      layout_ = view.snapshot.version->layout;
    }
    TxnOutcome outcome{.stamp = StampOf(view.snapshot), .tablet = tablet_->id()};
    if (!item.mutations.empty()) {
      Draft draft(std::move(view.snapshot), meter_);
      STELE_RETURN_IF_ERROR(draft.Apply(item.row, item.mutations, context_.may_block));
      view.snapshot = std::move(draft).Finish();
    }
    uint64_t dead = 0;
    STELE_RETURN_IF_ERROR(
        ReadRow(view.snapshot, *plan_, item.row, context_.may_block, outcome.cells, dead));
    if (dead >= kMinDeadCount) host_.AddDeadCount(item.table, item.row, dead);
    return outcome;
  }

  Result<TxnOutcome> Validate(const TxnItem& item, const std::optional<Stamp>& stamp) {
    const auto validate = [&](Tablet& tablet) {
      return stele::Validate(tablet, request_.txn.id, item, stamp, context_.may_block);
    };
    STELE_ASSIGN_OR_RETURN(TxnOutcome worst,
                           InTablet<TxnOutcome>(item.table, item.row, false, validate));
    while (item.end && (worst.status.ok() || worst.blocker)) {
      const KeyRange rest{tablet_->rows().end, *item.end};
      if (rest.start.empty() || rest.IsEmpty()) break;
      STELE_ASSIGN_OR_RETURN(TxnOutcome next,
                             InTablet<TxnOutcome>(item.table, rest.start, false, validate));
      if (!next.status.ok()) worst = std::move(next);
      worst.stamp = stamp.value_or(Stamp());
      worst.tablet = 0;
    }
    return worst;
  }

  TabletHost& host_;
  MemtableMeter& meter_;
  const CallContext& context_;
  const TxnRequest& request_;
  TxnReply& reply_;

  TableId table_id_ = 0;
  std::optional<TableView> table_;
  Tablet* tablet_ = nullptr;  // The last to be visited, which table_ keeps.
  std::shared_ptr<const TableLayout> layout_;
  std::optional<ReadPlan> plan_;  // For that.
};

}  // namespace

Status ReadTxnStep(TabletHost& host, MemtableMeter& meter, const CallContext& context,
                   const TxnRequest& request, TxnReply& reply) {
  TxnReader reader(host, meter, context, request, reply);
  if (request.step == TxnStep::kDecide) return reader.Decide();
  if (request.step == TxnStep::kStamp) return reader.TakeStamp();
  if (request.step == TxnStep::kValidate) return reader.ReadAndValidate(0);
  if (!context.may_block && ReadPlan::IsSlowToCompile(request.spec)) return WouldBlock();
  return reader.ReadAndValidate(request.reads);
}

}  // namespace stele
