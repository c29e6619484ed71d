#include "cluster/fenced_catalog.h"

#include <algorithm>

#include "base/back_off.h"
#include "base/errors.h"
#include "cluster/heartbeat.h"
#include "cluster/node_record.h"

namespace stele {
namespace {

constexpr Duration kPatience = std::chrono::seconds(5);
// It doubles twice, so that a slow catalog is not given up on for ever.
constexpr Duration kFirstTimeout = std::chrono::seconds(1);

bool HasChanges(const CatalogTransaction& transaction) {
  return !transaction.puts.empty() || !transaction.deletes.empty();
}

Status Unavailable(const Status& cause) {
  return {Code::kUnavailable, std::string(cause.message())};
}

}  // namespace

FencedCatalog::FencedCatalog(Clock& clock, SharedCatalog& catalog, Lease& lease, NodeId node,
                             Revision fence)
    : clock_(clock),
      catalog_(catalog),
      lease_(lease),
      key_(FenceKey(node)),
      fence_(fence),
      random_(static_cast<std::minstd_rand::result_type>(node)) {}

Result<std::optional<CatalogEntry>> FencedCatalog::Get(const std::string& key) {
  STELE_RETURN_IF_ERROR(Settle());
  return catalog_.Get(key);
}

Result<std::vector<CatalogEntry>> FencedCatalog::List(const std::string& prefix) {
  STELE_RETURN_IF_ERROR(Settle());
  return catalog_.List(prefix);
}

Status FencedCatalog::Settle() {
  STELE_RETURN_IF_ERROR(lease_.CheckNotEnded());
  if (in_doubt_ == 0) return {};
  const std::lock_guard lock(mutex_);
  return in_doubt_ == 0 ? Status() : ResolveDoubt().status();
}

Result<Revision> FencedCatalog::Commit(const CatalogTransaction& transaction) {
  const std::lock_guard lock(mutex_);
  Result<Revision> outcome = CommitLocked(transaction);
  if (HasChanges(transaction) && outcome.status().code() != Code::kConflict) ++commits_;
  return outcome;
}

Result<Revision> FencedCatalog::CommitLocked(const CatalogTransaction& transaction) {
  if (in_doubt_ != 0) STELE_RETURN_IF_ERROR(ResolveDoubt().status());
  for (unsigned attempt = 0;; ++attempt) {
    Result<Revision> outcome = Send(transaction, attempt);
    const Code code = outcome.status().code();
    if (code == Code::kConflict) STELE_RETURN_IF_ERROR(ReadFence().status());
    if (code == Code::kOutcomeUnknown) {
      in_doubt_ = serial_;
      const Result<bool> applied = ResolveDoubt();
      if (!applied.ok()) return outcome;
      if (*applied) return latest();
    } else if (code != Code::kUnavailable) {
      return outcome;
    }
    if (!Persevere(attempt)) return Unavailable(outcome.status());
  }
}

Result<Revision> FencedCatalog::Send(CatalogTransaction transaction, unsigned attempt) {
  STELE_RETURN_IF_ERROR(lease_.CheckNotEnded());
  // Only a commit with something in it shows that the trouble is over.
  const bool has_changes = HasChanges(transaction);
  transaction.expected.emplace_back(key_, fence_);
  transaction.puts.emplace_back(key_, std::to_string(++serial_));
  STELE_ASSIGN_OR_RETURN(
      fence_, catalog_.CommitWithin(transaction, kFirstTimeout * (1 << std::min(attempt, 2U))));
  if (has_changes) failing_since_.reset();
  return latest();
}

Result<bool> FencedCatalog::ResolveDoubt() {
  for (unsigned attempt = 0;; ++attempt) {
    Status failure = Send({}, attempt).status();
    bool applied = false;
    if (failure.code() == Code::kConflict) {
      const Result<std::string> serial = ReadFence();
      failure = serial.status();
      applied = serial.ok() && *serial == std::to_string(in_doubt_);
    }
    if (failure.ok()) {
      in_doubt_ = 0;
      return applied;
    }
    if (!Persevere(attempt)) return Unavailable(failure);
  }
}

Result<std::string> FencedCatalog::ReadFence() {
  STELE_ASSIGN_OR_RETURN(std::optional<CatalogEntry> fence, catalog_.Get(key_));
  if (!fence) {
    lease_.End(kEvicted);
    return lease_.CheckNotEnded();
  }
  fence_ = fence->revision;
  return std::move(fence->value);
}

// Callers queue up here, so they share one spell of patience.
bool FencedCatalog::Persevere(unsigned attempt) {
  const Instant now = clock_.Now();
  const Instant since = now - last_failure_ > 2 * kPatience ? now : failing_since_.value_or(now);
  failing_since_ = since;
  last_failure_ = now;
  return now - since < kPatience && lease_.Pause(BackOff(std::min(attempt, 6U), random_));
}

}  // namespace stele
