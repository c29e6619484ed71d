#include "stele/table.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/errors.h"
#include "client/nearest_scan.h"
#include "client/scanner_impl.h"
#include "client/writer_impl.h"
#include "rpc/protocol.h"

namespace stele {
namespace {

// ApplyBatch sends a long batch in parts of this size, so that no server has to hold all of it.
constexpr size_t kBatchPartBytes = size_t{4} << 20;

RowWrite WriteOf(const Mutation& mutation) {
  return {mutation.row(), MutationAccess::Operations(mutation)};
}

// For a write of one row.
Result<Row> CellsOf(Result<WriteReply> reply) {
  if (!reply.ok()) return reply.status();
  if (reply->outcomes.empty()) return Row();
  RowOutcome& outcome = reply->outcomes.front();
  if (!outcome.status.ok()) return outcome.status;
  return std::move(outcome.cells);
}

Result<std::string> ValueOf(const Result<Row>& produced) {
  if (!produced.ok()) return produced.status();
  const Row::Iterator cell = produced->begin();
  if (cell == produced->end()) {
    return Fail(Code::kOutcomeUnknown, "the write was acknowledged without its result");
  }
  return std::string(cell->value);
}

// Replaces `part` by the first mutation and as many more as fit with it.
void TakePart(std::span<const Mutation> mutations, std::vector<RowWrite>& part) {
  part.clear();
  size_t bytes = 0;
  for (const Mutation& mutation : mutations) {
    bytes += mutation.bytes();
    if (!part.empty() && (bytes > kBatchPartBytes || part.size() == rpc::kMaxRowsPerWrite)) return;
    part.push_back(WriteOf(mutation));
  }
}

Result<Explanation> Tally(TableHandle& table, ScanSpec spec, ScanMode mode) {
  STELE_ASSIGN_OR_RETURN(const auto source, OpenScan(table, std::move(spec), mode));
  Explanation found;
  for (RowBatch batch; !batch.last;) {
    STELE_RETURN_IF_ERROR(source->Next(batch));
    found.rows += batch.counted_rows;
    found.cells += batch.counted_cells;
    std::ranges::move(batch.reports, std::back_inserter(found.tablets));
  }
  return found;
}

}  // namespace

Table::Table(std::shared_ptr<TableHandle> handle) : handle_(std::move(handle)) {}

Result<Row> Table::Get(std::string_view row, const ScanSpec& spec) const {
  Row found;
  STELE_RETURN_IF_ERROR(handle_->Get({&row, 1}, spec, {&found, 1}));
  return found;
}

Result<std::vector<Row>> Table::MultiGet(std::span<const std::string> rows,
                                         const ScanSpec& spec) const {
  const std::vector<std::string_view> keys(rows.begin(), rows.end());
  std::vector<Row> found(keys.size());
  STELE_RETURN_IF_ERROR(handle_->Get(keys, spec, found));
  return found;
}

Scanner Table::Scan(ScanSpec spec) const {
  return Scanner(std::make_unique<Scanner::Impl>(handle_, std::move(spec)));
}

Result<Table::Counts> Table::Count(ScanSpec spec) const {
  STELE_ASSIGN_OR_RETURN(const Explanation found,
                         Tally(*handle_, std::move(spec), ScanMode::kCount));
  return Counts{found.rows, found.cells};
}

Result<Explanation> Table::Explain(ScanSpec spec) const {
  return Tally(*handle_, std::move(spec), ScanMode::kExplain);
}

Result<Row> Table::Apply(const Mutation& mutation, WriteOptions options) const {
  const RowWrite write = WriteOf(mutation);
  return CellsOf(handle_->Write(
      {.table = handle_->id(), .rows = {&write, 1}, .durability = options.durability}));
}

std::vector<Status> Table::ApplyBatch(std::span<const Mutation> mutations,
                                      WriteOptions options) const {
  std::vector<Status> outcomes;
  outcomes.reserve(mutations.size());
  std::vector<RowWrite> part;
  while (outcomes.size() < mutations.size()) {
    const size_t first = outcomes.size();
    TakePart(mutations.subspan(first), part);
    const Result<WriteReply> reply =
        handle_->Write({.table = handle_->id(), .rows = part, .durability = options.durability});
    const Status& status = reply.status();
    outcomes.resize(first + part.size(), status);
    if (reply.ok()) {
      for (const RowOutcome& row : reply->outcomes) outcomes[first + row.index] = row.status;
    }
    // A mutation that may yet be applied must not be overtaken by a later one of its row.
    const auto sent = std::span(outcomes).subspan(first);
    if (const auto unknown = std::ranges::find(sent, Code::kOutcomeUnknown, &Status::code);
        unknown != sent.end()) {
      outcomes.resize(mutations.size(), Fail(Code::kCancelled, "not sent: {}", unknown->message()));
    } else if (!reply.ok() && status.code() != Code::kInvalidArgument) {
      // Each later part would take its own timeout to fail in the same way.
      outcomes.resize(mutations.size(), status);
    }
  }
  return outcomes;
}

Result<bool> Table::CheckAndMutate(const Condition& condition, const Mutation& then,
                                   WriteOptions options) const {
  return CheckAndMutate(condition, then, Mutation(then.row()), options);
}

Result<bool> Table::CheckAndMutate(const Condition& condition, const Mutation& then,
                                   const Mutation& otherwise, WriteOptions options) const {
  if (then.row() != otherwise.row()) {
    return Invalid("the two mutations of a check-and-mutate must be on one row, not {} and {}",
                   Quoted(then.row()), Quoted(otherwise.row()));
  }
  const RowWrite write = WriteOf(then);
  const WriteRequest request{
      .table = handle_->id(),
      .rows = {&write, 1},
      .condition = &condition,
      .otherwise = otherwise.empty() ? std::string_view() : MutationAccess::Operations(otherwise),
      .durability = options.durability};
  STELE_ASSIGN_OR_RETURN(const WriteReply reply, handle_->Write(request));
  if (reply.outcomes.empty()) return true;
  STELE_RETURN_IF_ERROR(reply.outcomes.front().status);
  return reply.outcomes.front().condition_held;
}

Status Table::Put(std::string_view row, std::string_view family, std::string_view qualifier,
                  std::string_view value, WriteOptions options) const {
  return Apply(Mutation(row).Put(family, qualifier, value), options).status();
}

Status Table::Delete(std::string_view row, WriteOptions options) const {
  return Apply(Mutation(row).DeleteRow(), options).status();
}

Result<int64_t> Table::Increment(std::string_view row, std::string_view family,
                                 std::string_view qualifier, int64_t amount,
                                 WriteOptions options) const {
  STELE_ASSIGN_OR_RETURN(
      const std::string value,
      ValueOf(Apply(Mutation(row).Increment(family, qualifier, amount), options)));
  const std::optional<int64_t> number = DecodeInt64(value);
  if (!number.has_value()) return Corruption("an increment produced {}", Quoted(value));
  return *number;
}

Result<std::string> Table::Append(std::string_view row, std::string_view family,
                                  std::string_view qualifier, std::string_view suffix,
                                  WriteOptions options) const {
  return ValueOf(Apply(Mutation(row).Append(family, qualifier, suffix), options));
}

Status Table::DeleteRows(const KeyRange& rows, WriteOptions options) const {
  return CellsOf(
             handle_->Write(
                 {.table = handle_->id(), .delete_rows = &rows, .durability = options.durability}))
      .status();
}

Status Table::ApplyToRows(const KeyRange& rows, const Mutation& each, WriteOptions options) const {
  BufferedWriter::Impl writer(handle_, {.durability = options.durability});
  const ScanSpec keys{
      .ranges = {rows}, .cells_per_family = 1, .keys_only = true, .fill_cache = false};
  for (const Result<Row>& row : Scan(keys)) {
    STELE_RETURN_IF_ERROR(row.status());
    STELE_RETURN_IF_ERROR(writer.Add({row->key(), MutationAccess::Operations(each)}, 0));
  }
  return writer.Flush();
}

Result<bool> Table::ClaimUnique(std::string_view row, std::string_view family,
                                std::string_view qualifier, std::string_view claimant) const {
  const Condition unclaimed = Condition::Absent(family, qualifier);
  Mutation claim(row);
  claim.Put(family, qualifier, claimant);
  // This repeats only if the holder lets go between the two calls.
  while (true) {
    STELE_ASSIGN_OR_RETURN(const bool claimed, CheckAndMutate(unclaimed, claim));
    if (claimed) return true;
    STELE_ASSIGN_OR_RETURN(const Row holder,
                           Get(row, {.columns = {Columns::Only(family, qualifier)}}));
    if (!holder.empty()) return holder.begin()->value == claimant;
  }
}

std::future<Result<Row>> Table::GetAsync(std::string_view row, const ScanSpec& spec) const {
  auto promise = std::make_shared<std::promise<Result<Row>>>();
  std::future<Result<Row>> future = promise->get_future();
  handle_->StartGet(row, spec, [promise = std::move(promise)](Result<Row> found) {
    promise->set_value(std::move(found));
  });
  return future;
}

std::future<Result<Row>> Table::ApplyAsync(const Mutation& mutation, WriteOptions options) const {
  auto promise = std::make_shared<std::promise<Result<Row>>>();
  std::future<Result<Row>> future = promise->get_future();
  const RowWrite write = WriteOf(mutation);
  handle_->StartWrite(
      {.table = handle_->id(), .rows = {&write, 1}, .durability = options.durability},
      [promise = std::move(promise)](Result<WriteReply> reply) {
        promise->set_value(CellsOf(std::move(reply)));
      });
  return future;
}

BufferedWriter Table::NewWriter(BufferedWriterOptions options) const {
  return BufferedWriter(std::make_unique<BufferedWriter::Impl>(handle_, options));
}

Result<TableSchema> Table::Schema() const {
  return handle_->backend().admin().GetSchema(handle_->id());
}

Result<std::vector<TabletInfo>> Table::Tablets() const {
  return handle_->backend().admin().ListTablets(handle_->id());
}

Status Table::Flush() const { return handle_->backend().admin().Flush(handle_->id(), {}); }

Status Table::Compact() const { return handle_->backend().admin().Compact(handle_->id(), {}); }

Status Table::BuildIndexes() const {
  return handle_->backend().admin().BuildIndexes(handle_->id());
}

Status Table::Split(std::string_view row) const {
  return handle_->backend().admin().Split(handle_->id(), row);
}

Status Table::Merge(std::string_view row) const {
  return handle_->backend().admin().Merge(handle_->id(), row);
}

Status Table::Move(std::string_view row, std::string_view node) const {
  return handle_->backend().admin().Move(handle_->id(), row, node);
}

}  // namespace stele
