// A call is charged only if it succeeds, so one that is repeated after kWouldBlock, or that came to
// the wrong node, counts once.
#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/errors.h"
#include "model/operations.h"
#include "quota/limited.h"
#include "service/change_stream.h"
#include "service/over_quota.h"
#include "service/replicate_request.h"
#include "service/request_rules.h"
#include "service/txn_request.h"

namespace stele::quota {
namespace {

// A node refuses operations that do not parse.
bool AddsCells(std::string_view operations) {
  OperationReader reader(operations);
  for (Operation next; reader.Next(next);) {
    if (!next.IsDelete()) return true;
  }
  return false;
}

Growth GrowthIf(bool grows) { return grows ? Growth::kSome : Growth::kNone; }

uint64_t BytesOf(const Row& row) { return row.key().size() + RowAccess::Cells(row).size(); }

uint64_t BytesOf(const TxnItem& item) {
  uint64_t bytes = item.row.size();
  for (const std::string& operations : item.mutations) bytes += operations.size();
  return bytes;
}

class LimitedStream final : public RowStream {
 public:
  LimitedStream(Ledger& ledger, Fairness* fairness, TableId table, std::unique_ptr<RowStream> inner)
      : ledger_(ledger), fairness_(fairness), table_(table), inner_(std::move(inner)) {}

  Status Next(const CallContext& context, RowBatch& batch) override {
    if (fairness_ != nullptr) fairness_->NoteWork(context, table_);
    Bill bill;
    if (!ledger_.is_empty()) {
      STELE_ASSIGN_OR_RETURN(bill, ledger_.Admit(context, table_, Growth::kNone));
    }
    STELE_RETURN_IF_ERROR(inner_->Next(context, batch));
    uint64_t bytes = 0;
    for (const RowBatch::Item& row : batch.rows) bytes += row.key.size() + row.cells.size();
    bill.Charge(1, bytes);
    if (fairness_ != nullptr) Weigh(context, batch, bytes);
    return {};
  }

 private:
  void Weigh(const CallContext& context, const RowBatch& batch, uint64_t bytes) {
    // A batch that ends early and small has spent its time on rows that it left out.
    constexpr uint64_t kLeastFullBytes = uint64_t{64} << 10;
    const bool is_whole = std::exchange(is_first_, false) && batch.last;
    // A scan of one row is a get by another name.
    if (!is_whole || batch.rows.size() + batch.counted_rows + batch.dropped_rows > 1) {
      fairness_->Charge(table_, batch.last ? bytes : std::max(bytes, kLeastFullBytes));
    }
    if (is_whole) fairness_->NoteShortRead(context, table_);
  }

  Ledger& ledger_;
  Fairness* const fairness_;
  const TableId table_;
  const std::unique_ptr<RowStream> inner_;
  bool is_first_ = true;
};

// What a write or a step will be charged. It is worked out first, since a request may be gone once
// its call has called back.
struct Item {
  Bill bill;
  uint64_t requests = 0;
  uint64_t written_bytes = 0;

  void Charge() const { bill.Charge(requests, 0, written_bytes); }
};

void ChargeReads(const std::vector<Item>& items, const Result<TxnReply>& reply) {
  if (!reply.ok()) return;
  for (size_t i = 0; i < std::min(items.size(), reply->outcomes.size()); ++i) {
    items[i].bill.Charge(0, BytesOf(reply->outcomes[i].cells));
  }
}

// What a call adds to a table's gauge. It too is worked out first.
struct Weight {
  TableId table = 0;
  uint64_t bytes = 0;
};

// An append of nothing returns the whole cell, and writes it again.
void ChargeResults(const Bill& bill, const Result<WriteReply>& reply) {
  if (!reply.ok()) return;
  for (const RowOutcome& outcome : reply->outcomes) bill.Charge(0, BytesOf(outcome.cells));
}

class LimitedData final : public DataService {
 public:
  LimitedData(Ledger& ledger, std::unique_ptr<Fairness> fairness, DataService& inner)
      : ledger_(ledger), fairness_(std::move(fairness)), inner_(inner) {}

  Status Get(const CallContext& context, TableId table, std::span<const std::string_view> keys,
             const ScanSpec& spec, std::span<Row> rows) override {
    if (fairness_ != nullptr) fairness_->NoteShortRead(context, table);
    if (ledger_.is_empty()) return inner_.Get(context, table, keys, spec, rows);
    return LimitedGet(context, table, keys, spec, rows);
  }

  void Prefetch(TableId table, std::span<const std::string_view> keys) override {
    inner_.Prefetch(table, keys);
  }

  Result<std::unique_ptr<RowStream>> Scan(TableId table, ScanSpec spec, ScanMode mode) override {
    STELE_ASSIGN_OR_RETURN(auto stream, inner_.Scan(table, std::move(spec), mode));
    return std::make_unique<LimitedStream>(ledger_, fairness_.get(), table, std::move(stream));
  }

  Result<WriteReply> Write(const CallContext& context, const WriteRequest& request) override {
    const bool is_limited = !ledger_.is_empty();
    const uint64_t bytes = BytesIfNeeded(request, is_limited);
    Weigh(context, std::array{Weight{request.table, bytes}});
    if (!is_limited) return inner_.Write(context, request);
    STELE_ASSIGN_OR_RETURN(const Item item, Admit(context, request, bytes));
    Result<WriteReply> reply = inner_.Write(context, request);
    if (reply.ok()) item.Charge();
    ChargeResults(item.bill, reply);
    return reply;
  }

  Status StartWrite(const CallContext& context, const WriteRequest& request,
                    WriteCallback done) override {
    const bool is_limited = !ledger_.is_empty();
    const uint64_t bytes = BytesIfNeeded(request, is_limited);
    return StartWeighed(context, std::array{Weight{request.table, bytes}}, [&] {
      return is_limited ? StartLimited(context, request, bytes, std::move(done))
                        : inner_.StartWrite(context, request, std::move(done));
    });
  }

  Result<TxnReply> Transact(const CallContext& context, const TxnRequest& request) override {
    Weigh(context, WeightsOf(request));
    if (IsFree(request)) return inner_.Transact(context, request);
    STELE_ASSIGN_OR_RETURN(const std::vector<Item> items, Admit(context, request));
    Result<TxnReply> reply = inner_.Transact(context, request);
    if (reply.ok()) std::ranges::for_each(items, &Item::Charge);
    ChargeReads(items, reply);
    return reply;
  }

  Status StartTransact(const CallContext& context, const TxnRequest& request,
                       TxnCallback done) override {
    return StartWeighed(context, WeightsOf(request), [&] {
      return IsFree(request) ? inner_.StartTransact(context, request, std::move(done))
                             : StartLimited(context, request, std::move(done));
    });
  }

  Result<ReplicateReply> Replicate(const CallContext& context,
                                   const ReplicateRequest& request) override {
    WeighFeed(context, request.table, request.changes.size());
    if (ledger_.is_empty()) return inner_.Replicate(context, request);
    STELE_ASSIGN_OR_RETURN(const uint64_t bytes, CheckReplicateRequest(request));
    const Result<Bill> bill = ledger_.Admit(context, request.table, GrowthIf(bytes > 0));
    // A feed is to wait for room, and not to think that the table no longer follows it.
    if (IsOverQuota(bill.status())) return Fail(Code::kOverloaded, "{}", bill.status().message());
    STELE_RETURN_IF_ERROR(bill.status());
    Result<ReplicateReply> reply = inner_.Replicate(context, request);
    if (reply.ok()) bill->Charge(std::max<size_t>(request.changes.size(), 1), 0, bytes);
    return reply;
  }

  Result<ChangeBatch> ReadChanges(const CallContext& context,
                                  const ChangeRequest& request) override {
    WeighFeed(context, request.table, 0);
    if (ledger_.is_empty()) return inner_.ReadChanges(context, request);
    STELE_ASSIGN_OR_RETURN(const Bill bill, ledger_.Admit(context, request.table, Growth::kNone));
    STELE_ASSIGN_OR_RETURN(ChangeBatch batch, inner_.ReadChanges(context, request));
    uint64_t bytes = 0;
    for (const ChangeStretch& stretch : batch.stretches) {
      for (const RawChange& change : stretch.changes) bytes += change.data.size();
    }
    bill.Charge(1, bytes);
    return batch;
  }

 private:
  // The node walks the rows too, so they are summed here only if a quota or a gauge has a use for
  // that. Without quotas, a table thus has at most about kFloodBytes summed in a round.
  uint64_t BytesIfNeeded(const WriteRequest& request, bool is_limited) const {
    const bool is_gauged = fairness_ != nullptr && fairness_->TakesCharges(request.table);
    return is_limited || is_gauged ? WriteBytes(request) : 0;
  }

  std::vector<Weight> WeightsOf(const TxnRequest& request) const {
    std::vector<Weight> weights;
    if (fairness_ == nullptr) return weights;
    weights.reserve(request.items.size());
    for (const TxnItem& item : request.items) weights.push_back({item.table, BytesOf(item)});
    return weights;
  }

  void Charge(std::span<const Weight> weights) {
    for (const Weight& weight : weights) fairness_->Charge(weight.table, weight.bytes);
  }

  // A call that may block is charged first, since that decides its lane.
  void Weigh(const CallContext& context, std::span<const Weight> weights) {
    if (fairness_ == nullptr || weights.empty()) return;
    if (context.may_block) Charge(weights);
    fairness_->NoteWork(context, weights.front().table);
  }

  // One that may not block is charged last, unless it is going to be repeated.
  template <typename Start>
  Status StartWeighed(const CallContext& context, std::span<const Weight> weights,
                      const Start& start) {
    Weigh(context, weights);
    const bool is_unpaid = fairness_ != nullptr && !context.may_block;
    Status started = start();
    if (is_unpaid && started.code() != Code::kWouldBlock) Charge(weights);
    return started;
  }

  void WeighFeed(const CallContext& context, TableId table, size_t changes) {
    if (fairness_ == nullptr) return;
    fairness_->Charge(table, changes * Fairness::kCallBytes);
    fairness_->NoteWork(context, table);
  }

  // Apart, so that a get that meets no quota is only passed on.
  [[gnu::noinline]] Status LimitedGet(const CallContext& context, TableId table,
                                      std::span<const std::string_view> keys, const ScanSpec& spec,
                                      std::span<Row> rows) {
    STELE_ASSIGN_OR_RETURN(const Bill bill, ledger_.Admit(context, table, Growth::kNone));
    STELE_RETURN_IF_ERROR(inner_.Get(context, table, keys, spec, rows));
    uint64_t bytes = 0;
    for (const Row& row : rows) bytes += BytesOf(row);
    bill.Charge(std::max<size_t>(keys.size(), 1), bytes);
    return {};
  }

  Status StartLimited(const CallContext& context, const WriteRequest& request, uint64_t bytes,
                      WriteCallback done) {
    STELE_ASSIGN_OR_RETURN(const Item item, Admit(context, request, bytes));
    const auto charged = [bill = item.bill, done = std::move(done)](Result<WriteReply> reply) {
      ChargeResults(bill, reply);
      done(std::move(reply));
    };
    STELE_RETURN_IF_ERROR(inner_.StartWrite(context, request, charged));
    item.Charge();
    return {};
  }

  Status StartLimited(const CallContext& context, const TxnRequest& request, TxnCallback done) {
    STELE_ASSIGN_OR_RETURN(const std::vector<Item> items, Admit(context, request));
    const auto charged = [items, done = std::move(done)](Result<TxnReply> reply) {
      ChargeReads(items, reply);
      done(std::move(reply));
    };
    STELE_RETURN_IF_ERROR(inner_.StartTransact(context, request, charged));
    std::ranges::for_each(items, &Item::Charge);
    return {};
  }

  Result<Item> Admit(const CallContext& context, const WriteRequest& request, uint64_t bytes) {
    const bool grows = AddsCells(request.otherwise) ||
                       std::ranges::any_of(request.rows, AddsCells, &RowWrite::operations);
    STELE_ASSIGN_OR_RETURN(Bill bill, ledger_.Admit(context, request.table, GrowthIf(grows)));
    return Item{std::move(bill), std::max<size_t>(request.rows.size(), 1), bytes};
  }

  // Nothing may keep a transaction from ending: its locks would stop others.
  bool IsFree(const TxnRequest& request) const {
    return ledger_.is_empty() || request.step == TxnStep::kDecide ||
           request.step == TxnStep::kResolve || request.step == TxnStep::kForget;
  }

  // One for each of the request's items.
  Result<std::vector<Item>> Admit(const CallContext& context, const TxnRequest& request) {
    const bool writes = request.step == TxnStep::kPrewrite || request.step == TxnStep::kCommit;
    std::map<TableId, bool> grows;
    for (const TxnItem& item : request.items) {
      grows[item.table] |= writes && std::ranges::any_of(item.mutations, AddsCells);
    }
    std::map<TableId, Bill> bills;
    for (const auto& [table, it_grows] : grows) {
      STELE_ASSIGN_OR_RETURN(bills[table], ledger_.Admit(context, table, GrowthIf(it_grows)));
    }
    std::vector<Item> items;
    items.reserve(request.items.size());
    for (const TxnItem& item : request.items) {
      items.push_back({bills[item.table], 1, writes ? BytesOf(item) : 0});
    }
    return items;
  }

  Ledger& ledger_;
  const std::unique_ptr<Fairness> fairness_;
  DataService& inner_;
};

}  // namespace

std::unique_ptr<DataService> NewLimited(Ledger& ledger, std::unique_ptr<Fairness> fairness,
                                        DataService& inner) {
  return std::make_unique<LimitedData>(ledger, std::move(fairness), inner);
}

}  // namespace stele::quota
