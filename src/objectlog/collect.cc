// Collecting. The order is what makes it safe:
//
// 1. List the store. A log's record is committed before its first object, so a listed log that has
//    no record later on has been collected, and was sealed before that.
// 2. Ask which of the logs are gone. One that is can never again be given a tablet.
// 3. Read one snapshot. A reference to a gone log may pass to a tablet's successors, or to a new
//    owner, but only in one commit. So a log that the snapshot finds unused stays so. Were step 2
//    after this one, a writer could take a tablet, write to it and die in between.
// 4. Have the catalog checkpointed, so that a recovery finds the log unused too.
// 5. Seal the log, delete its record, and only then its objects. A sealer that finds them missing
//    can then no longer commit a shorter log.
// 6. Keep every seal. A writer that wakes now can repeat the put of a deleted number, but that is
//    before the seal, so it held the same bytes when the log was replayed. It gets no further.
#include <set>

#include "base/errors.h"
#include "objectlog/checkpoint_guard.h"
#include "objectlog/layout.h"
#include "objectlog/listing.h"
#include "objectlog/object_log.h"

namespace stele {
namespace {

using objectlog::kSealBytes;
using objectlog::Layout;
using objectlog::ObjectId;

// For each log with a record, or with more than seals, what else it has in the store.
using Candidates = std::map<LogId, std::vector<ObjectId>>;

Result<Candidates> FindCandidates(const ObjectLogParts& parts) {
  Candidates candidates;
  STELE_ASSIGN_OR_RETURN(const std::vector<ObjectId> ids,
                         objectlog::ListData(parts.store, std::string(objectlog::kLogsPrefix)));
  for (const ObjectId& id : ids) candidates[id.log].push_back(id);
  STELE_ASSIGN_OR_RETURN(const std::vector<LogRecord> records, parts.records.Logs());
  for (const LogRecord& record : records) candidates.try_emplace(record.id);
  return candidates;
}

Status Delete(const ObjectLogParts& parts, const std::vector<ObjectId>& objects) {
  if (objects.empty()) return {};
  std::vector<std::string> names;
  names.reserve(objects.size());
  for (const ObjectId& id : objects) names.push_back(id.Name());
  STELE_RETURN_IF_ERROR(parts.runtime.failures.Reach(FailurePoint::kCollectDelete));
  return parts.store.DeleteAll(names);
}

// With no record to say where the seal is, each object is asked whether it is one.
Status CollectUnrecorded(const ObjectLogParts& parts, const std::vector<ObjectId>& objects) {
  std::vector<ObjectId> garbage;
  for (const ObjectId& id : objects) {
    const Result<Buffer> start = parts.store.ReadUpTo(id.Name(), 0, kSealBytes + 1);
    if (start.status().code() == Code::kNotFound) continue;
    STELE_RETURN_IF_ERROR(start.status());
    if (id.rolled || start->size() > kSealBytes) garbage.push_back(id);
  }
  return Delete(parts, garbage);
}

Status CollectStrays(const ObjectLogParts& parts, const LogRecord& record,
                     std::vector<ObjectId> objects) {
  if (!record.sealed) return {};
  STELE_ASSIGN_OR_RETURN(const Layout layout, Layout::Of(record));
  std::erase_if(objects, [&](const ObjectId& id) { return layout.Uses(id); });
  return Delete(parts, objects);
}

Status CollectUnused(const ObjectLogParts& parts, LogId log, std::vector<ObjectId> objects) {
  const Result<LogRecord> sealed = SealLog(parts, log);
  if (sealed.status().code() == Code::kNotFound) return {};  // A rival is at it.
  STELE_RETURN_IF_ERROR(sealed.status());
  STELE_ASSIGN_OR_RETURN(const Layout layout, Layout::Of(*sealed));
  RecordChange change;
  change.Delete(*sealed);
  const Status deleted = parts.records.Commit(change).status();
  if (deleted.code() == Code::kConflict) return {};
  STELE_RETURN_IF_ERROR(deleted);
  std::erase_if(objects,
                [&](const ObjectId& id) { return !id.rolled && id.first == layout.seal(); });
  return Delete(parts, objects);
}

}  // namespace

Status CollectLogs(const ObjectLogParts& parts, const std::function<bool(LogId)>& is_gone) {
  STELE_ASSIGN_OR_RETURN(Candidates candidates, FindCandidates(parts));
  std::erase_if(candidates, [&](const auto& candidate) { return !is_gone(candidate.first); });
  if (candidates.empty()) return {};

  STELE_ASSIGN_OR_RETURN(const CatalogSnapshot catalog, parts.records.Snapshot());
  if (!catalog.initialized) return Corruption("the store has logs, but the catalog is empty");
  std::set<LogId> used;
  for (const auto& [table, tablets] : catalog.tablets) {
    for (const TabletRecord& tablet : tablets) used.insert(tablet.log);
  }
  for (const auto& [log, objects] : candidates) {
    if (used.contains(log) && !catalog.logs.contains(log)) {
      return Corruption("the catalog has lost log {}", log);
    }
  }

  if (parts.guard != nullptr) STELE_RETURN_IF_ERROR(parts.guard->Checkpoint());
  for (auto& [log, objects] : candidates) {
    const auto record = catalog.logs.find(log);
    if (record == catalog.logs.end()) {
      STELE_RETURN_IF_ERROR(CollectUnrecorded(parts, objects));
    } else if (used.contains(log)) {
      STELE_RETURN_IF_ERROR(CollectStrays(parts, record->second, std::move(objects)));
    } else {
      STELE_RETURN_IF_ERROR(CollectUnused(parts, log, std::move(objects)));
    }
  }
  return {};
}

}  // namespace stele
