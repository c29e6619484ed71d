#include "node/log_keeper.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/errors.h"

namespace stele {

OpenLog LogKeeper::Leave() {
  if (current_.id != 0) {
    // The I/O that failed may be one that no caller was waiting for.
    if (current_.writer->failed()) {
      runtime_.warn(fmt::format("the log failed: {}", current_.writer->cause().message()));
    }
    left_[current_.id] = current_.writer;
    has_others_ = true;
  }
  return std::exchange(current_, {});
}

void LogKeeper::LeaveIfFailed() {
  if (current_.id != 0 && current_.writer->failed()) Leave();
}

OpenLog LogKeeper::Current() {
  const std::lock_guard lock(mutex_);
  LeaveIfFailed();
  return current_;
}

OpenLog LogKeeper::End() {
  const std::lock_guard lock(mutex_);
  return Leave();
}

Result<OpenLog> LogKeeper::Ensure() {
  const std::lock_guard lock(mutex_);
  LeaveIfFailed();
  if (current_.id != 0) return current_;
  has_others_ = true;  // A failure below may leave a file or a record behind.
  STELE_ASSIGN_OR_RETURN(const LogId id, records_.NewIds(1));
  STELE_ASSIGN_OR_RETURN(std::shared_ptr<LogWriter> writer, store_.Create(id));
  // The floor starts after a record for no tablet, so that a log whose files are all lost cannot
  // pass for one that was never written.
  STELE_ASSIGN_OR_RETURN(floor_, writer->Append(0, {}));
  if (Status begun = writer->Wait({.synced = floor_}); !begun.ok()) {
    (void)store_.Delete(id);  // Or else the next Trim does.
    return begun;
  }
  RecordChange change;
  change.Put(LogRecord{.id = id, .floor = floor_});
  STELE_RETURN_IF_ERROR(records_.Commit(change).status());
  current_ = {id, std::move(writer)};
  return current_;
}

Status LogKeeper::Trim() {
  const std::lock_guard lock(mutex_);
  LeaveIfFailed();
  if (current_.id != 0) STELE_RETURN_IF_ERROR(RaiseFloor());
  return has_others_ ? DeleteUnused() : Status();
}

Status LogKeeper::RaiseFloor() {
  // The end is read first: a write that the loop misses is appended after it.
  LogPosition floor = current_.writer->end();
  for (const std::shared_ptr<Tablet>& tablet : routes_.Tablets()) {
    if (tablet->log_id() == current_.id) floor = std::min(floor, tablet->LogStart());
  }
  if (floor <= floor_) return {};
  // A replay starts at the floor, and must find the log there.
  STELE_RETURN_IF_ERROR(current_.writer->Wait({.synced = floor}));
  STELE_ASSIGN_OR_RETURN(std::vector<LogRecord> logs, records_.Logs());
  const auto own = std::ranges::find(logs, current_.id, &LogRecord::id);
  if (own == logs.end()) return Corruption("the catalog has lost log {}", current_.id);
  own->floor = floor;
  RecordChange change;
  change.Put(*own);
  STELE_RETURN_IF_ERROR(records_.Commit(change).status());
  floor_ = floor;
  return current_.writer->Release(floor);
}

Status LogKeeper::DeleteUnused() {
  std::erase_if(left_, [](const auto& log) { return log.second.use_count() == 1; });
  STELE_ASSIGN_OR_RETURN(const CatalogSnapshot catalog, records_.Snapshot());
  std::set<LogId> used;
  for (const auto& [id, writer] : left_) used.insert(id);
  for (const auto& [table, tablets] : catalog.tablets) {
    for (const TabletRecord& tablet : tablets) used.insert(tablet.log);
  }
  used.erase(0);
  used.erase(current_.id);
  const auto is_garbage = [&](LogId id) { return id != current_.id && !used.contains(id); };

  // The record goes first: a crash then leaves spare files, which the next pass deletes.
  for (const auto& [id, log] : catalog.logs) {
    if (!is_garbage(id)) continue;
    RecordChange change;
    change.Delete(log);
    STELE_RETURN_IF_ERROR(records_.Commit(change).status());
  }
  STELE_ASSIGN_OR_RETURN(const std::vector<LogId> stored, store_.List());
  for (const LogId id : stored) {
    if (is_garbage(id)) STELE_RETURN_IF_ERROR(store_.Delete(id));
  }
  has_others_ = !used.empty();
  return {};
}

}  // namespace stele
