#include "node/recovery.h"

#include <algorithm>
#include <map>

#include "base/errors.h"

namespace stele {
namespace {

using TabletsById = std::map<TabletId, std::shared_ptr<Tablet>>;

Status Replay(const Runtime& runtime, LogStore& logs, const LogRecord& log,
              const TabletsById& tablets, MemoryBudget& budget) {
  bool can_flush = true;
  return logs.Replay(log.id, log.floor, [&](TabletId id, std::string_view record) -> Status {
    // The others have been split, dropped or moved to a later log since.
    const auto found = tablets.find(id);
    if (found == tablets.end()) return {};
    Tablet* tablet = found->second.get();
    STELE_RETURN_IF_ERROR(tablet->writer().Replay(record));
    budget.Rebalance();
    if (budget.IsExhausted()) {
      const auto bytes_of = [](const auto& entry) { return entry.second->UnflushedBytes(); };
      tablet = std::ranges::max_element(tablets, {}, bytes_of)->second.get();
    } else if (!tablet->writer().WantsFlush()) {
      return {};
    }
    // On a full disk, the data is still served.
    if (const Status flushed = can_flush ? tablet->Flush() : Status(); !flushed.ok()) {
      runtime.warn(fmt::format("a flush failed during recovery: {}", flushed.message()));
      can_flush = false;
    }
    return {};
  });
}

}  // namespace

Status Recover(const TabletEnvironment& environment, TabletHost& host, LogStore& logs,
               MemoryBudget& budget) {
  STELE_ASSIGN_OR_RETURN(CatalogSnapshot catalog, environment.records.Snapshot());
  for (const auto& [id, table] : catalog.tables) {
    STELE_RETURN_IF_ERROR(host.Load(table, std::move(catalog.tablets[id])));
  }
  std::map<LogId, TabletsById> by_log;
  for (const std::shared_ptr<Tablet>& tablet : host.routes().Tablets()) {
    if (tablet->log_id() != 0) by_log[tablet->log_id()][tablet->id()] = tablet;
  }
  for (const auto& [id, tablets] : by_log) {
    const auto log = catalog.logs.find(id);
    if (log == catalog.logs.end()) return Corruption("the catalog has lost log {}", id);
    STELE_RETURN_IF_ERROR(Replay(environment.runtime, logs, log->second, tablets, budget));
  }
  if (by_log.empty()) return {};
  return environment.runtime.failures.Reach(FailurePoint::kRecoveryReplayed);
}

}  // namespace stele
