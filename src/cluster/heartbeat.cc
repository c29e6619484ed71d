#include "cluster/heartbeat.h"

#include "base/errors.h"

namespace stele {

Heartbeat::Heartbeat(const Runtime& runtime, SharedCatalog& catalog, Lease& lease,
                     NodeRecord record)
    : runtime_(runtime),
      catalog_(catalog),
      lease_(lease),
      key_(NodeKey(record.id)),
      timeout_(record.lease * 3 / 10),
      revision_(record.revision),
      record_(std::move(record)),
      loop_(runtime, "the lease was not renewed", [this] { return Beat(); }) {
  loop_.Start(record_.lease / kBeatsPerLease, record_.lease / 40);
}

void Heartbeat::Report(const std::function<void(NodeRecord&)>& edit) {
  const std::lock_guard lock(mutex_);
  edit(record_);
}

Status Heartbeat::Beat() {
  if (lease_.ended()) return {};
  CatalogTransaction renewal{.expected = {{key_, revision_}}};
  Report([&](const NodeRecord& record) { renewal.puts.emplace_back(key_, EncodeNode(record)); });
  const Instant sent = runtime_.clock.Now();
  const Result<Revision> revision = catalog_.CommitWithin(renewal, timeout_);
  if (revision.ok()) {
    revision_ = *revision;
    first_in_doubt_.reset();
    lease_.Renew(sent);
    return {};
  }
  Status failure = revision.status();
  if (failure.code() == Code::kOutcomeUnknown && !first_in_doubt_) first_in_doubt_ = sent;
  if (failure.code() == Code::kConflict) failure = CatchUpWithOwnRecord();
  if (!failure.ok()) lease_.NoteFailedRenewal(failure);
  return failure;
}

Status Heartbeat::CatchUpWithOwnRecord() {
  STELE_ASSIGN_OR_RETURN(const std::optional<CatalogEntry> entry, catalog_.Get(key_));
  if (!entry) {
    lease_.End(kEvicted);
    return {};
  }
  revision_ = entry->revision;
  if (first_in_doubt_) lease_.Renew(*first_in_doubt_);
  first_in_doubt_.reset();
  loop_.Wake();
  return {};
}

}  // namespace stele
