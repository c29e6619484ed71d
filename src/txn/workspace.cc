#include "txn/workspace.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/errors.h"
#include "service/request_rules.h"

namespace stele::txn {
namespace {

constexpr size_t kFirstRowsAtOnce = 16;
constexpr size_t kMaxRowsAtOnce = 1024;
constexpr size_t kModerateReplyBytes = size_t{1} << 20;

}  // namespace

Workspace::Workspace(Surroundings& its_client, const TransactionOptions& its_options, WriteToken id,
                     Instant deadline)
    : client(its_client),
      options(its_options),
      began(client.clock.Now()),
      stepper(client.data, client.clock, client.options.timeout, id, deadline),
      ref{.txn = {id}} {}

Status Workspace::CheckOpen() { return end.ok() ? Note(stepper.Timely().status()) : end; }

Status Workspace::Note(const Status& status) {
  if (status.code() == Code::kConflict || status.code() == Code::kExpired) end = status;
  if (!IsPassing(status)) return status;
  // The call may have been cut short by the transaction's own deadline.
  const Status expiry = stepper.Timely().status();
  if (expiry.ok()) return status;
  return end = Fail(Code::kExpired, "{}: {}", expiry.message(), status.message());
}

Status Workspace::Hold(size_t more_rows, size_t more_bytes) {
  rows += more_rows;
  bytes += more_bytes;
  if (rows > kMaxTransactionRows) {
    end = Invalid("the transaction is over the limit of {} rows and ranges", kMaxTransactionRows);
  } else if (bytes > kMaxTransactionBytes) {
    end = Invalid("the transaction is over the limit of {} bytes", kMaxTransactionBytes);
  }
  return end;
}

Status Workspace::OnRead(const Sighting& latest) {
  is_coherent = false;
  if (!options.consistent_reads) return {};
  STELE_RETURN_IF_ERROR(reads.Validate(stepper, latest));
  is_coherent = true;
  return {};
}

TxnItem Workspace::ItemToRead(const RowName& name, uint32_t count) const {
  TxnItem item{name.table, name.row};
  if (const auto found = writes.find(name); found != writes.end()) {
    const auto& [all, serials] = found->second;
    item.mutations.assign(
        all.begin(), all.begin() + (std::ranges::lower_bound(serials, count) - serials.begin()));
  }
  return item;
}

Result<std::vector<TxnOutcome>> Workspace::Read(std::vector<TxnItem> items,
                                                const ScanSpec& spec) const {
  std::vector<TxnOutcome> outcomes;
  outcomes.reserve(items.size());
  TxnRequest request{.step = TxnStep::kRead, .txn = {stepper.id()}, .spec = spec};
  for (size_t at_once = kFirstRowsAtOnce; outcomes.size() < items.size();) {
    const auto taken = std::span(items).subspan(outcomes.size(),
                                                std::min(at_once, items.size() - outcomes.size()));
    request.items.assign(std::move_iterator(taken.begin()), std::move_iterator(taken.end()));
    request.reads = static_cast<uint32_t>(taken.size());
    STELE_ASSIGN_OR_RETURN(TxnReply reply, stepper.Run(request));
    size_t reply_bytes = 0;
    for (TxnOutcome& outcome : reply.outcomes) {
      reply_bytes += RowAccess::Cells(outcome.cells).size();
      outcomes.push_back(std::move(outcome));
    }
    at_once = reply_bytes < kModerateReplyBytes ? std::min(4 * at_once, kMaxRowsAtOnce)
                                                : std::max<size_t>(at_once / 4, 1);
  }
  return outcomes;
}

}  // namespace stele::txn
