#include "txn/attempt.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "txn/commit.h"
#include "txn/guarded_scan.h"

namespace stele::txn {
namespace {

// A mutation counts for at least this, which bounds their number.
constexpr size_t kMinMutationBytes = 64;

Status Over(std::string_view how) {
  return Fail(Code::kFailedPrecondition, "the transaction {}", how);
}

}  // namespace

Attempt::Attempt(Surroundings& client, const TransactionOptions& options, WriteToken id,
                 Instant deadline)
    : work_(client, options, id, deadline) {
  if (options.timeout.count() <= 0 || options.lease.count() <= 0) {
    work_.end = Invalid("a transaction's timeout and lease must be positive, not {} and {} ms",
                        options.timeout.count(), options.lease.count());
  }
}

Status Attempt::Get(TableId table, std::span<const std::string_view> keys, const ScanSpec& spec,
                    std::span<Row> rows) {
  STELE_RETURN_IF_ERROR(work_.CheckOpen());
  if (!keys.empty()) return work_.Note(Read(table, keys, spec, rows));
  // The table and the spec are checked all the same.
  return work_.client.data.Get(work_.stepper.patient(), table, keys, spec, rows);
}

Status Attempt::Read(TableId table, std::span<const std::string_view> keys, const ScanSpec& spec,
                     std::span<Row> rows) {
  ReadSet& reads = work_.reads;
  std::vector<TxnItem> items;
  items.reserve(keys.size() +
                reads.FewIn(last_row_ ? reads.spans()[*last_row_].seen.tablet : 0).size());
  for (const std::string_view key : keys) {
    const RowName name{table, std::string(key)};
    TxnItem& item = items.emplace_back(work_.ItemToRead(name, work_.mutations));
    if (const ReadSpan* earlier = reads.Find(name)) item.read = earlier->seen.stamp;
  }
  STELE_ASSIGN_OR_RETURN(std::vector<TxnOutcome> outcomes,
                         keys.size() == 1 ? ReadBesideLast(std::move(items), spec)
                                          : work_.Read(std::move(items), spec));
  const bool is_first = reads.spans().empty();
  Sighting latest = Sighting::Of(outcomes.front());
  for (size_t i = 0; i < keys.size(); ++i) {
    const Sighting seen = Sighting::Of(outcomes[i]);
    if (!seen.IsSameAs(latest)) latest = {};
    RowName name{table, std::string(keys[i])};
    if (reads.Find(name) != nullptr) continue;
    if (!work_.writes.contains(name)) STELE_RETURN_IF_ERROR(work_.Hold(1, name.row.size()));
    last_row_ = reads.Add({table, std::move(name.row), std::nullopt, seen});
  }
  STELE_RETURN_IF_ERROR(work_.OnRead(latest));
  if (is_first && latest.tablet != 0) work_.is_coherent = true;
  for (size_t i = 0; i < keys.size(); ++i) rows[i] = std::move(outcomes[i].cells);
  return {};
}

// The row is likely to be in the tablet of the last one, whose spans then need no step of their
// own.
Result<std::vector<TxnOutcome>> Attempt::ReadBesideLast(std::vector<TxnItem> items,
                                                        const ScanSpec& spec) {
  TxnRequest request{.step = TxnStep::kRead,
                     .txn = {work_.stepper.id()},
                     .items = std::move(items),
                     .spec = spec,
                     .reads = 1};
  std::span<const uint32_t> beside;
  if (last_row_ && work_.options.consistent_reads) {
    const ReadSpan& last = work_.reads.spans()[*last_row_];
    const TxnItem& item = request.items.front();
    const auto& are_apart = work_.client.options.are_apart;
    if (last.table == item.table && !(are_apart && are_apart(item.table, last.row, item.row))) {
      beside = work_.reads.FewIn(last.seen.tablet);
    }
  }
  for (const uint32_t span : beside) request.items.push_back(work_.reads.spans()[span].ToItem());
  STELE_ASSIGN_OR_RETURN(TxnReply reply, work_.stepper.Run(request));
  if (!beside.empty()) {
    work_.reads.Advance({beside.begin(), beside.end()}, std::span(reply.outcomes).subspan(1));
  }
  return std::move(reply.outcomes);
}

std::unique_ptr<Cursor> Attempt::Scan(TableId table, ScanSpec spec) {
  return NewGuardedScan({shared_from_this(), &work_}, table, std::move(spec));
}

Status Attempt::Apply(TableId table, const Mutation& mutation) {
  STELE_RETURN_IF_ERROR(work_.CheckOpen());
  RowName name{table, std::string(mutation.row())};
  const bool is_new = !work_.writes.contains(name) && work_.reads.Find(name) == nullptr;
  STELE_RETURN_IF_ERROR(work_.Hold(is_new ? 1 : 0, std::max(mutation.bytes(), kMinMutationBytes)));
  if (work_.writes.empty()) {
    work_.ref.txn.primary = name;
    work_.ref.wall_seconds = static_cast<uint64_t>(work_.client.clock.WallNanos() / std::nano::den);
  }
  WrittenRow& written = work_.writes[std::move(name)];
  written.mutations.emplace_back(MutationAccess::Operations(mutation));
  written.serials.push_back(work_.mutations++);
  return {};
}

Result<int64_t> Attempt::Increment(TableId table, std::string_view row, std::string_view family,
                                   std::string_view qualifier, int64_t amount) {
  STELE_RETURN_IF_ERROR(Apply(table, Mutation(row).Increment(family, qualifier, amount)));
  Row found;
  const ScanSpec spec{.columns = {Columns::Only(family, qualifier)}};
  const Status status = Get(table, {&row, 1}, spec, {&found, 1});
  if (status.ok() && !found.empty()) {
    if (const auto number = DecodeInt64(found.begin()->value)) return *number;
  }
  // An increment that fails does nothing.
  const RowName name{table, std::string(row)};
  const auto written = work_.writes.find(name);
  written->second.mutations.pop_back();
  written->second.serials.pop_back();
  if (written->second.serials.empty()) work_.writes.erase(written);
  // This error tells what the row holds, so it counts only once the row is guarded.
  if (status.code() == Code::kFailedPrecondition && work_.reads.Find(name) == nullptr) {
    STELE_RETURN_IF_ERROR(Get(table, {&row, 1}, spec, {&found, 1}));
    return Increment(table, row, family, qualifier, amount);
  }
  return status.ok()
             ? Invalid("the family {} would not keep the result of an increment", Quoted(family))
             : status;
}

Status Attempt::MakeCoherent() {
  return work_.is_coherent ? Status() : work_.reads.ValidateEach(work_.stepper);
}

Status Attempt::Commit() {
  if (has_committed_) return {};
  STELE_RETURN_IF_ERROR(work_.CheckOpen());
  const Status status = work_.Note(work_.writes.empty() ? MakeCoherent() : CommitWrites(work_));
  has_committed_ = status.ok();
  static const Status committed = Over("has committed");
  work_.end = has_committed_ ? committed : status;
  return status;
}

void Attempt::Rollback() {
  if (work_.end.ok()) work_.end = Over("was rolled back");
}

Status Attempt::Abandon(const Status& failure) {
  if (work_.end.ok()) {
    if (Status status = work_.Note(MakeCoherent()); !status.ok()) return work_.end = status;
  }
  Rollback();
  return failure;
}

std::string Attempt::id() {
  if (work_.writes.empty()) return "";
  if (!work_.named_at) work_.named_at = work_.client.clock.Now();
  return FormatId(work_.ref);
}

}  // namespace stele::txn
