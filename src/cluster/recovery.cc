#include "cluster/recovery.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/errors.h"
#include "base/parallel.h"
#include "catalog/change_history.h"
#include "catalog/memory_catalog.h"
#include "catalog/record_codec.h"
#include "cluster/checkpoint.h"
#include "cluster/founding.h"
#include "cluster/openings.h"
#include "objectlog/layout.h"
#include "service/request_rules.h"

namespace stele {
namespace {

namespace codec = record_codec;

constexpr uint64_t kIdsPerGeneration = 1'000'000'000'000;
// More than a tablet can have gone through since the checkpoint.
constexpr uint64_t kEpochsSkipped = 1'000'000;
constexpr size_t kLogsAtOnce = 4;

// Returns the revision of the cluster's record. A node that was refused leaves two keys behind.
Result<Revision> CheckVacant(const std::vector<CatalogEntry>& entries, const ClusterRecord& wanted,
                             const std::string& url) {
  ClusterRecord found;
  bool has_more = false;
  for (const CatalogEntry& entry : entries) {
    if (entry.key == kClusterKey) {
      STELE_ASSIGN_OR_RETURN(found, DecodeCluster(entry));
    } else if (entry.key != codec::kFormatKey) {
      has_more = true;
    }
  }
  if (found.recovering ? found.id == wanted.id : found.nonce == 0 && !has_more) {
    return found.revision;
  }
  return Fail(Code::kFailedPrecondition,
              "the catalog at {} is not empty: it holds {} cluster. Recover into a new prefix", url,
              found.id == wanted.id ? "this" : "another");
}

bool IsOfOldNodes(std::string_view key) {
  return key == kCheckpointKey || key.starts_with(kNodesPrefix) || key.starts_with(kFencesPrefix) ||
         key.starts_with(kDrainsPrefix);
}

class Recovery {
 public:
  explicit Recovery(const RecoveryParts& parts) : parts_(parts) {}

  Result<RecoveryReport> Run() {
    STELE_RETURN_IF_ERROR(Claim());
    STELE_RETURN_IF_ERROR(BeginGeneration(parts_.logs, cluster_.generation)
                              .WithContext("this recovery could not begin"));
    STELE_ASSIGN_OR_RETURN(checkpoint_, ReadLatestCheckpoint(parts_.logs));
    STELE_RETURN_IF_ERROR(checkpoint_.CopyTo(draft_));
    STELE_RETURN_IF_ERROR(SealLogs());
    STELE_RETURN_IF_ERROR(Amend());
    STELE_RETURN_IF_ERROR(Fill());
    STELE_RETURN_IF_ERROR(CheckIsLatestGeneration(parts_.logs, cluster_.generation));
    cluster_.recovering = false;
    STELE_RETURN_IF_ERROR(Commit({.puts = {{kClusterKey, EncodeCluster(cluster_)}}}).status());
    report_.cluster = cluster_.id;
    report_.generation = cluster_.generation;
    report_.checkpoint_nanos = checkpoint_.made_nanos;
    return std::move(report_);
  }

 private:
  // Only while no later attempt has claimed the catalog.
  Result<Revision> Commit(CatalogTransaction transaction) {
    transaction.expected.emplace_back(kClusterKey, cluster_.revision);
    return parts_.catalog.Commit(transaction);
  }

  Status Claim() {
    const Result<CatalogCheckpoint> latest = ReadLatestCheckpoint(parts_.logs);
    if (latest.status().code() == Code::kNotFound) {
      return Fail(Code::kNotFound, "{}. A cluster that has a --log-store keeps them there",
                  latest.status().message());
    }
    STELE_RETURN_IF_ERROR(latest.status());
    STELE_ASSIGN_OR_RETURN(cluster_, latest->Cluster());
    STELE_RETURN_IF_ERROR(CheckStoresAreOwn(parts_.files, parts_.logs, cluster_));
    MemoryCatalog copy;
    STELE_RETURN_IF_ERROR(latest->CopyTo(copy));
    STELE_RETURN_IF_ERROR(RecordStore(copy).Snapshot().status());

    STELE_ASSIGN_OR_RETURN(const auto entries, parts_.catalog.List(""));
    STELE_ASSIGN_OR_RETURN(cluster_.revision, CheckVacant(entries, cluster_, parts_.catalog.url()));
    STELE_ASSIGN_OR_RETURN(const uint64_t last, LatestGeneration(parts_.logs));
    cluster_.generation = std::max(last, cluster_.generation) + 1;
    cluster_.recovering = true;
    STELE_RETURN_IF_ERROR(RecordStore(parts_.catalog).Initialize());
    STELE_ASSIGN_OR_RETURN(cluster_.revision,
                           Commit({.puts = {{kClusterKey, EncodeCluster(cluster_)}}}));
    return {};
  }

  // Gives a record to each log that was started after the checkpoint. Nothing of those has been
  // trimmed. It also finds what is left of logs that were being collected.
  Result<std::set<LogId>> RecordLaterLogs() {
    STELE_ASSIGN_OR_RETURN(const auto objects,
                           parts_.logs.List(std::string(objectlog::kLogsPrefix)));
    std::set<LogId> later;
    for (const ObjectInfo& object : objects) {
      const std::optional<objectlog::ObjectId> id = objectlog::ObjectId::Parse(object.name);
      if (id && object.bytes > objectlog::kSealBytes) later.insert(id->log);
    }
    STELE_ASSIGN_OR_RETURN(const std::vector<LogRecord> known, records_.Logs());
    for (const LogRecord& log : known) later.erase(log.id);
    RecordChange change;
    for (const LogId log : later) {
      change.Put(LogRecord{.id = log, .layout = objectlog::Layout().Encode()});
    }
    STELE_RETURN_IF_ERROR(records_.Commit(change).status());
    return later;
  }

  Status SealLogs() {
    STELE_ASSIGN_OR_RETURN(const std::set<LogId> later, RecordLaterLogs());
    STELE_ASSIGN_OR_RETURN(std::vector<LogRecord> logs, records_.Logs());
    report_.sealed_logs = std::ranges::count(logs, false, &LogRecord::sealed);
    const ObjectLogParts log_parts{parts_.runtime, records_, parts_.logs};
    STELE_RETURN_IF_ERROR(TryInParallel(logs.size(), kLogsAtOnce, [&](size_t index) -> Status {
      STELE_ASSIGN_OR_RETURN(logs[index], SealLog(log_parts, logs[index].id));
      return {};
    }));

    Revision revision = 0;
    for (const CatalogEntry& entry : checkpoint_.entries) {
      revision = std::max(revision, entry.revision);
    }
    for (const LogRecord& log : logs) {
      STELE_ASSIGN_OR_RETURN(const auto node, draft_.Get(NodeKey(log.id)));
      if (!node && !later.contains(log.id)) continue;  // Its node had gone by then.
      Result<std::vector<TabletOpening>> openings = OpeningsAfter(revision, log_parts, log);
      const bool may_be_remains = !node && log.id < checkpoint_.id;
      if (may_be_remains && openings.status().code() == Code::kCorruption) continue;
      STELE_ASSIGN_OR_RETURN(openings_[log.id], std::move(openings));
    }
    return {};
  }

  // Turns the draft into the catalog of the new generation.
  Status Amend() {
    STELE_ASSIGN_OR_RETURN(CatalogSnapshot catalog, records_.Snapshot());
    std::map<TableId, std::vector<KeyRange>> doubtful;
    for (const auto& [log, openings] : openings_) {
      for (const TabletOpening& opening : openings) doubtful[opening.table].push_back(opening.rows);
    }
    RecordChange change;
    std::set<std::pair<LogId, TabletId>> replayed;
    for (auto& [table, tablets] : catalog.tablets) {
      for (TabletRecord& tablet : tablets) {
        replayed.emplace(tablet.log, tablet.id);
        // So that no transaction takes what it read in the old generation for unchanged.
        tablet.recovered_epoch = tablet.epoch += kEpochsSkipped;
        tablet.changes = {};
        change.Put(tablet);
      }
    }
    for (auto& [id, table] : catalog.tables) {
      // A reader may have been given a write that is lost, whose sequence will be used again.
      RenewChangeStream(table.schema);
      change.Put(table);
    }
    for (auto& [id, log] : catalog.logs) {
      if (doubtful.empty()) break;
      STELE_ASSIGN_OR_RETURN(objectlog::Layout layout, objectlog::Layout::Of(log));
      std::map<TabletId, LogPosition>& cuts = layout.cuts ? *layout.cuts : layout.cuts.emplace();
      for (const TabletOpening& opening : openings_[id]) {
        if (replayed.contains({id, opening.tablet})) cuts.emplace(opening.tablet, opening.position);
      }
      log.layout = layout.Encode();
      change.Put(log);
    }
    const uint64_t first_id = cluster_.generation * kIdsPerGeneration;
    if (catalog.next_id > first_id) return Corruption("the checkpoint has run out of ids");
    change.transaction().puts.emplace_back(codec::kNextIdKey, codec::Encode(first_id));
    Report(catalog, std::move(doubtful));
    return records_.Commit(change).status();
  }

  void Report(const CatalogSnapshot& catalog, std::map<TableId, std::vector<KeyRange>> doubtful) {
    for (const NameRecord& name : catalog.names) {
      if (name.is_namespace()) continue;
      ++report_.tables;
      auto ranges = doubtful.extract(name.table);
      if (!ranges) continue;
      NormalizeRanges(ranges.mapped());
      for (KeyRange& rows : ranges.mapped()) {
        report_.doubtful.push_back({name.path.text(), std::move(rows)});
      }
    }
    for (const auto& [id, ranges] : doubtful) {
      const auto table = catalog.tables.find(id);
      report_.lost_tables += table == catalog.tables.end() || !table->second.dropped ? 1 : 0;
    }
  }

  // Sends `batch` if it has no room for `more`, which then starts the next.
  Status Add(const CatalogTransaction& more, CatalogTransaction& batch) {
    const size_t puts = batch.puts.size();
    const size_t deletes = batch.deletes.size();
    batch.puts.insert(batch.puts.end(), more.puts.begin(), more.puts.end());
    batch.deletes.insert(batch.deletes.end(), more.deletes.begin(), more.deletes.end());
    if (puts + deletes == 0 || parts_.catalog.Fits(batch)) return {};
    batch.puts.resize(puts);
    batch.deletes.resize(deletes);
    return Commit(std::exchange(batch, more)).status();
  }

  Status Fill() {
    const auto is_set = [](std::string_view key) {
      return key == kClusterKey || key == codec::kFormatKey;
    };
    CatalogTransaction batch;
    STELE_ASSIGN_OR_RETURN(const auto remains, parts_.catalog.List(""));
    for (const CatalogEntry& entry : remains) {
      if (!is_set(entry.key)) STELE_RETURN_IF_ERROR(Add({.deletes = {entry.key}}, batch));
    }
    STELE_RETURN_IF_ERROR(Commit(std::exchange(batch, {})).status());

    // Tablets take imports in the order of their revisions, so that order is kept.
    std::map<std::string_view, Revision> revisions;
    for (const CatalogEntry& entry : checkpoint_.entries) revisions[entry.key] = entry.revision;
    STELE_ASSIGN_OR_RETURN(std::vector<CatalogEntry> entries, draft_.List(""));
    for (CatalogEntry& entry : entries) {
      const auto old = revisions.find(entry.key);
      entry.revision = old == revisions.end() ? 0 : old->second;
    }
    std::ranges::stable_sort(entries, {}, &CatalogEntry::revision);
    for (const CatalogEntry& entry : entries) {
      if (is_set(entry.key) || IsOfOldNodes(entry.key)) continue;
      STELE_RETURN_IF_ERROR(Add({.puts = {{entry.key, entry.value}}}, batch));
      if (!entry.key.starts_with(codec::kImportsPrefix)) continue;
      STELE_RETURN_IF_ERROR(Commit(std::exchange(batch, {})).status());
    }
    return Commit(std::move(batch)).status();
  }

  const RecoveryParts& parts_;
  ClusterRecord cluster_;  // As it is in the new catalog.
  CatalogCheckpoint checkpoint_;
  MemoryCatalog draft_;
  RecordStore records_{draft_};
  std::map<LogId, std::vector<TabletOpening>> openings_;  // Since the checkpoint.
  RecoveryReport report_;
};

}  // namespace

Result<RecoveryReport> RecoverCluster(const RecoveryParts& parts) {
  Result<RecoveryReport> report = Recovery(parts).Run();
  if (report.status().code() != Code::kConflict) return report;
  return Fail(Code::kConflict,
              "a node or another recovery has changed the catalog at {}; try again",
              parts.catalog.url());
}

}  // namespace stele
