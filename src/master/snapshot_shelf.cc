#include "master/snapshot_shelf.h"

#include <algorithm>

#include "base/errors.h"
#include "master/plans.h"
#include "service/snapshot_service.h"

namespace stele {
namespace {

// These keep a commit within etcd's 1.5 MiB and 128 operations.
constexpr size_t kPageBytes = size_t{512} << 10;
constexpr uint64_t kPagesPerDelete = 32;

Status NoSuchSnapshot(SnapshotId snapshot) {
  return Fail(Code::kNotFound, "snapshot {} does not exist; it may have expired", snapshot);
}

Status IsTaken(const Path& path) {
  return Fail(Code::kAlreadyExists, "snapshot {} already exists", path.Quoted());
}

void PutNext(SnapshotRecord snapshot, RecordChange& change) {
  ++snapshot.changes;
  change.Put(snapshot);
}

}  // namespace

Result<SnapshotRecord> SnapshotShelf::Find(SnapshotId snapshot) {
  STELE_ASSIGN_OR_RETURN(std::optional<SnapshotRecord> record, records_.FindSnapshot(snapshot));
  if (!record || !record->IsKeptAt(clock_.WallNanos())) return NoSuchSnapshot(snapshot);
  return std::move(*record);
}

Result<SnapshotRecord> SnapshotShelf::FindNamed(const Path& path) {
  STELE_ASSIGN_OR_RETURN(const std::optional<SnapshotName> name, records_.FindSnapshotName(path));
  if (name) {
    Result<SnapshotRecord> record = Find(name->snapshot);
    if (record.status().code() != Code::kNotFound) return record;
  }
  return Fail(Code::kNotFound, "snapshot {} does not exist", path.Quoted());
}

Result<SnapshotRecord> SnapshotShelf::FindStaged(SnapshotId snapshot) {
  STELE_ASSIGN_OR_RETURN(std::optional<SnapshotRecord> record, records_.FindSnapshot(snapshot));
  if (record && record->state == SnapshotState::kStaged) return std::move(*record);
  return Fail(Code::kUnavailable, "snapshot {} was given up before it was finished", snapshot);
}

Result<std::string> SnapshotShelf::ReadPage(const SnapshotRecord& snapshot, uint64_t number) {
  if (number >= snapshot.pages) return std::string();
  const SnapshotId id = snapshot.info.id;
  STELE_ASSIGN_OR_RETURN(std::optional<ImagePage> page, records_.FindImagePage(id, number));
  if (page) return std::move(page->bytes);
  STELE_RETURN_IF_ERROR(Find(id).status());
  return Corruption("the catalog has lost part of snapshot {}", id);
}

Result<TableImage> SnapshotShelf::ReadImage(const SnapshotRecord& snapshot) {
  std::string bytes;
  for (uint64_t number = 0; number < snapshot.pages; ++number) {
    STELE_ASSIGN_OR_RETURN(const std::string page, ReadPage(snapshot, number));
    bytes += page;
  }
  return DecodeKeptImage(snapshot.info.id, bytes);
}

Status SnapshotShelf::ClearPath(const Path& path) {
  STELE_RETURN_IF_ERROR(FindNamespace(records_, path.parent()).status());
  STELE_ASSIGN_OR_RETURN(const std::optional<SnapshotName> name, records_.FindSnapshotName(path));
  if (!name) return {};
  const Status found = Find(name->snapshot).status();
  if (found.code() != Code::kNotFound) return found.ok() ? IsTaken(path) : found;
  return Delete(name->snapshot,
                [this](const auto& old) { return !old.IsKeptAt(clock_.WallNanos()); });
}

Status SnapshotShelf::Update(SnapshotId snapshot,
                             const std::function<Status(SnapshotInfo&)>& edit) {
  return CommitPlan(records_, [&](RecordChange& change) -> Status {
    STELE_ASSIGN_OR_RETURN(SnapshotRecord record, Find(snapshot));
    STELE_RETURN_IF_ERROR(edit(record.info));
    PutNext(std::move(record), change);
    return {};
  });
}

Status SnapshotShelf::Begin(SnapshotInfo& info, TableHold hold) {
  STELE_ASSIGN_OR_RETURN(info.id, records_.NewIds(1));
  {
    const std::lock_guard lock(mutex_);
    staging_.insert(info.id);
  }
  return CommitPlan(records_, [&](RecordChange& change) -> Status {
    change.Put(SnapshotRecord{.info = info, .staged_by = node_});
    if (hold == TableHold::kNone) return {};
    STELE_ASSIGN_OR_RETURN(const Path path, Path::OfTable(info.table));
    STELE_ASSIGN_OR_RETURN(TableRecord table, FindTableRecord(records_, {path, info.table_id}));
    table.holds[info.id] = hold;
    change.Put(table);
    return {};
  });
}

Status SnapshotShelf::Store(const TableImage& image, SnapshotInfo& info) {
  info.tablets = image.tablets.size();
  info.bytes = 0;
  for (const auto& [name, bytes] : image.Files()) info.bytes += bytes;
  const std::string bytes = EncodeImage(image);
  for (size_t offset = 0; offset < bytes.size(); offset += kPageBytes) {
    STELE_RETURN_IF_ERROR(CommitPlan(records_, [&](RecordChange& change) -> Status {
      STELE_ASSIGN_OR_RETURN(SnapshotRecord record, FindStaged(info.id));
      change.Put(ImagePage{info.id, record.pages++, bytes.substr(offset, kPageBytes)});
      PutNext(std::move(record), change);
      return {};
    }));
  }
  return {};
}

Status SnapshotShelf::PlanKeeping(const SnapshotInfo& info, RecordChange& change) {
  STELE_ASSIGN_OR_RETURN(SnapshotRecord record, FindStaged(info.id));
  record.info = info;
  record.state = SnapshotState::kKept;
  record.staged_by = 0;
  PutNext(std::move(record), change);
  if (info.path.empty()) return {};
  STELE_ASSIGN_OR_RETURN(const Path path, Path::OfTable(info.path));
  STELE_RETURN_IF_ERROR(JoinNamespace(records_, path, change));
  STELE_ASSIGN_OR_RETURN(const std::optional<SnapshotName> taken, records_.FindSnapshotName(path));
  if (taken) return IsTaken(path);
  change.Put(SnapshotName{path, info.id});
  return {};
}

Status SnapshotShelf::PlanDiscarding(SnapshotId snapshot, RecordChange& change) {
  STELE_ASSIGN_OR_RETURN(SnapshotRecord record, FindStaged(snapshot));
  return PlanDeletion(std::move(record), change);
}

Status SnapshotShelf::PlanRelease(const SnapshotInfo& info, RecordChange& change) {
  STELE_ASSIGN_OR_RETURN(std::optional<TableRecord> table, records_.FindTable(info.table_id));
  if (table && table->is_live() && table->holds.erase(info.id) > 0) change.Put(*table);
  return {};
}

Status SnapshotShelf::Keep(const SnapshotInfo& info) {
  return CommitPlan(records_, [&](RecordChange& change) {
    STELE_RETURN_IF_ERROR(PlanKeeping(info, change));
    return PlanRelease(info, change);
  });
}

void SnapshotShelf::End(SnapshotId snapshot) {
  if (snapshot == 0) return;
  (void)Delete(snapshot, [](const auto& record) { return record.state == SnapshotState::kStaged; });
  const std::lock_guard lock(mutex_);
  staging_.erase(snapshot);
}

Status SnapshotShelf::PlanDeletion(SnapshotRecord snapshot, RecordChange& change) {
  const SnapshotInfo& info = snapshot.info;
  if (snapshot.state == SnapshotState::kKept && !info.path.empty()) {
    STELE_ASSIGN_OR_RETURN(const Path path, Path::OfTable(info.path));
    STELE_ASSIGN_OR_RETURN(const auto name, records_.FindSnapshotName(path));
    if (name && name->snapshot == info.id) change.Delete(*name);
  }
  snapshot.state = SnapshotState::kDeleted;
  for (uint64_t left = kPagesPerDelete; left > 0 && snapshot.pages > 0; --left) {
    change.DeleteIfPresent(ImagePage{info.id, --snapshot.pages});
  }
  snapshot.pages == 0 ? change.Delete(snapshot) : PutNext(snapshot, change);
  return {};
}

Status SnapshotShelf::Delete(SnapshotId snapshot, const Test& due) {
  for (bool more = true; more;) {
    STELE_RETURN_IF_ERROR(CommitPlan(records_, [&](RecordChange& change) -> Status {
      more = false;
      STELE_ASSIGN_OR_RETURN(std::optional<SnapshotRecord> record, records_.FindSnapshot(snapshot));
      if (!record || (record->state != SnapshotState::kDeleted && !due(*record))) return {};
      more = record->pages > kPagesPerDelete;
      if (record->state == SnapshotState::kStaged) {
        STELE_RETURN_IF_ERROR(PlanRelease(record->info, change));
      }
      return PlanDeletion(std::move(*record), change);
    }));
  }
  return {};
}

bool SnapshotShelf::IsAbandoned(const SnapshotRecord& snapshot) {
  const std::lock_guard lock(mutex_);
  return snapshot.staged_by == node_ && !staging_.contains(snapshot.info.id);
}

// By this node's own monotonic clock, so that no other's can end a lease early.
bool SnapshotShelf::HasLapsed(const SnapshotRecord& snapshot) {
  const Instant now = clock_.Now();
  const std::lock_guard lock(mutex_);
  auto& [revision, since] = unchanged_since_[snapshot.info.id];
  if (std::exchange(revision, snapshot.revision) != snapshot.revision) since = now;
  return now - since >= kSnapshotLease;
}

Status SnapshotShelf::Tidy(std::span<const SnapshotRecord> all,
                           const std::function<bool(NodeId)>& is_gone,
                           const std::function<void(const SnapshotRecord&)>& on_deleted) {
  const auto is_due = [&](const SnapshotRecord& seen) {
    if (seen.state == SnapshotState::kStaged) {
      return IsAbandoned(seen) || (is_gone && is_gone(seen.staged_by));
    }
    return is_gone && (!seen.IsKeptAt(clock_.WallNanos()) ||
                       (seen.info.kind == SnapshotInfo::Kind::kLeased && HasLapsed(seen)));
  };
  Status failure;
  std::set<SnapshotId> ids;
  for (const SnapshotRecord& seen : all) {
    ids.insert(seen.info.id);
    if (!is_due(seen)) continue;
    const auto as_seen = [&seen](const auto& stored) { return stored.revision == seen.revision; };
    const Status deleted = Delete(seen.info.id, as_seen);
    if (!deleted.ok()) failure = deleted;
    on_deleted(seen);
  }
  const std::lock_guard lock(mutex_);
  std::erase_if(unchanged_since_, [&ids](const auto& known) { return !ids.contains(known.first); });
  return failure;
}

}  // namespace stele
