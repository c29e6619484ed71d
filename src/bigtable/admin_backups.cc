#include "bigtable/admin_backups.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/text.h"
#include "bigtable/admin_backup_query.h"
#include "bigtable/admin_call.h"
#include "bigtableapi/tables.h"
#include "model/protection.h"
#include "service/snapshot_lookup.h"

namespace stele::bigtable {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxPageBackups = 1000;
// Of a snapshot: a Backup with what only Bigtable knows of it.
constexpr const char* kBackupAttribute = "bigtable.backup";
// Each is followed by the name of what was made, a slash and its id.
constexpr std::string_view kBackedUp = "operations/backup/";
constexpr std::string_view kRestored = "operations/restore/";
constexpr std::string_view kUndeleted = "operations/undelete/";

struct StoredBackup {
  SnapshotId id = 0;
  pb::Backup backup;
};

void SetBackupTime(int64_t nanos, pb::Backup::Time& time) {
  time.set_seconds(nanos / kNanosPerSecond);
  time.set_nanos(static_cast<int32_t>(nanos % kNanosPerSecond));
}

// Bigtable's bounds, counted from `start_nanos`.
Result<int64_t> ExpiryOf(const pb::Backup::Time& time, int64_t start_nanos,
                         std::chrono::days most) {
  const int64_t start = start_nanos / kNanosPerSecond;
  if (time.seconds() >= start + 6h / 1s && time.seconds() <= start + most / 1s &&
      time.nanos() >= 0 && time.nanos() < kNanosPerSecond) {
    return time.seconds() * kNanosPerSecond + time.nanos();
  }
  return Invalid("expire_time must be from 6 hours to {} days after the backup is made",
                 most.count());
}

// A snapshot that was made through another interface is in the cluster that GetTable shows.
pb::Backup BackupOf(const InstanceName& instance, const SnapshotInfo& info) {
  pb::Backup backup;
  const auto kept = info.attributes.find(kBackupAttribute);
  if (kept == info.attributes.end() || !backup.ParseFromString(kept->second)) {
    const auto last = [](const std::string& path) { return path.substr(path.rfind('/') + 1); };
    backup.Clear();
    backup.set_name(BackupName{{instance, std::string(kClusterId)}, last(info.path)}.Text());
    backup.set_source_table(TableName{instance, AsUtf8(last(info.table))}.Text());
  }
  if (backup.backup_type() != pb::Backup::HOT) backup.set_backup_type(pb::Backup::STANDARD);
  if (info.expires_nanos != 0) SetBackupTime(info.expires_nanos, *backup.mutable_expire_time());
  SetBackupTime(info.taken_nanos, *backup.mutable_start_time());
  SetBackupTime(info.taken_nanos, *backup.mutable_end_time());
  backup.set_size_bytes(static_cast<int64_t>(info.bytes));
  backup.set_state(pb::Backup::READY);
  return backup;
}

void Summarize(const pb::Backup& backup, pb::BackupInfo& info) {
  info.set_backup(backup.name());
  *info.mutable_start_time() = backup.start_time();
  *info.mutable_end_time() = backup.end_time();
  info.set_source_table(backup.source_table());
  info.set_source_backup(backup.source_backup());
}

void Complete(std::string_view kind, std::string_view made, uint64_t id, pb::Operation& operation) {
  operation.set_name(fmt::format("{}{}/{}", kind, made, id));
  operation.set_done(true);
}

void ShowBackedUp(const StoredBackup& stored, pb::Operation& operation) {
  const pb::Backup& backup = stored.backup;
  Complete(kBackedUp, backup.name(), stored.id, operation);
  Pack("Backup", backup, *operation.mutable_response());
  if (backup.source_backup().empty()) {
    pb::CreateBackupMetadata metadata;
    metadata.set_name(backup.name());
    metadata.set_source_table(backup.source_table());
    *metadata.mutable_start_time() = backup.start_time();
    *metadata.mutable_end_time() = backup.end_time();
    return Pack("CreateBackupMetadata", metadata, *operation.mutable_metadata());
  }
  pb::CopyBackupMetadata metadata;
  metadata.set_name(backup.name());
  pb::BackupInfo& source = *metadata.mutable_source_backup_info();
  Summarize(backup, source);
  source.set_backup(backup.source_backup());
  source.clear_source_backup();
  metadata.mutable_progress()->set_progress_percent(100);
  Pack("CopyBackupMetadata", metadata, *operation.mutable_metadata());
}

// Serves one call.
class BackupAdmin {
 public:
  explicit BackupAdmin(const Backing& backing) : admin_(backing.admin) {}
  BackupAdmin(const Backing& backing, const grpcserver::Call& /*call*/) : BackupAdmin(backing) {}

  Status CreateBackup(const pb::CreateBackupRequest& request, pb::Operation& reply) {
    STELE_ASSIGN_OR_RETURN(const BackupName name, NewName(request.parent(), request.backup_id()));
    const pb::Backup& given = request.backup();
    STELE_ASSIGN_OR_RETURN(const TableName table, TableName::Parse(given.source_table()));
    if (table.parent.Text() != name.parent.instance.Text()) {
      return Invalid("a backup must be in the instance of its source_table");
    }
    if (given.has_hot_to_standard_time()) return NoTiers();
    pb::Backup kept;
    kept.set_source_table(table.Text());
    kept.set_backup_type(given.backup_type());
    STELE_ASSIGN_OR_RETURN(const auto terms, TermsOf(name, kept, given.expire_time(), 90));
    STELE_ASSIGN_OR_RETURN(SnapshotService* const snapshots, SnapshotsOf(admin_));
    const Result<SnapshotInfo> taken = snapshots->Take(table.Path(), terms);
    STELE_RETURN_IF_ERROR(OfTable(table, OfNew(name, taken.status())));
    ShowBackedUp({taken->id, BackupOf(name.parent.instance, *taken)}, reply);
    return {};
  }

  Status CopyBackup(const pb::CopyBackupRequest& request, pb::Operation& reply) {
    STELE_ASSIGN_OR_RETURN(const BackupName name, NewName(request.parent(), request.backup_id()));
    STELE_ASSIGN_OR_RETURN(const StoredBackup source, Find(request.source_backup()));
    if (!source.backup.source_backup().empty()) {
      return Fail(Code::kFailedPrecondition, "{} is a copy, and cannot be copied again",
                  source.backup.name());
    }
    pb::Backup kept;
    kept.set_source_table(source.backup.source_table());
    kept.set_source_backup(source.backup.name());
    STELE_ASSIGN_OR_RETURN(const auto terms, TermsOf(name, kept, request.expire_time(), 30));
    STELE_RETURN_IF_ERROR(MakeInstance({name.parent.instance, name.id}));
    const Result<SnapshotInfo> copy = admin_.snapshots()->Copy(source.id, terms);
    STELE_RETURN_IF_ERROR(OfNew(name, copy.status()));
    ShowBackedUp({copy->id, BackupOf(name.parent.instance, *copy)}, reply);
    return {};
  }

  Status GetBackup(const pb::GetBackupRequest& request, pb::Backup& reply) {
    STELE_ASSIGN_OR_RETURN(StoredBackup stored, Find(request.name()));
    reply = std::move(stored.backup);
    return {};
  }

  Status UpdateBackup(const pb::UpdateBackupRequest& request, pb::Backup& reply) {
    if (request.update_mask().paths().empty()) return Invalid("UpdateBackup needs an update_mask");
    for (const std::string& path : request.update_mask().paths()) {
      if (path == "hot_to_standard_time") return NoTiers();
      if (path != "expire_time") return Invalid("{} cannot be updated", Quoted(path));
    }
    STELE_ASSIGN_OR_RETURN(StoredBackup stored, Find(request.backup().name()));
    reply = std::move(stored.backup);
    STELE_ASSIGN_OR_RETURN(
        const int64_t expiry,
        ExpiryOf(request.backup().expire_time(), reply.start_time().seconds() * kNanosPerSecond,
                 std::chrono::days(90)));
    SetBackupTime(expiry, *reply.mutable_expire_time());
    return admin_.snapshots()->SetExpiry(stored.id, expiry);
  }

  Status DeleteBackup(const pb::DeleteBackupRequest& request, pb::Empty& /*reply*/) {
    STELE_ASSIGN_OR_RETURN(const StoredBackup stored, Find(request.name()));
    return admin_.snapshots()->Delete(stored.id);
  }

  // A page token counts the backups on the pages before.
  Status ListBackups(const pb::ListBackupsRequest& request, pb::ListBackupsResponse& reply) {
    STELE_ASSIGN_OR_RETURN(const ClusterName parent, ClusterName::Parse(request.parent()));
    const std::string& token = request.page_token();
    size_t first = ParseExactly<size_t>(token).value_or(0);
    if (!token.empty() && token != std::to_string(first)) {
      return Invalid("the page_token is not from a listing of backups");
    }
    STELE_ASSIGN_OR_RETURN(std::vector<pb::Backup> backups, BackupsIn(parent));
    STELE_RETURN_IF_ERROR(SelectBackups(request.filter(), request.order_by(), backups));
    const size_t wanted =
        request.page_size() > 0 ? static_cast<size_t>(request.page_size()) : SIZE_MAX;
    first = std::min(first, backups.size());
    const size_t end = first + std::min({wanted, kMaxPageBackups, backups.size() - first});
    for (size_t i = first; i < end; ++i) *reply.add_backups() = std::move(backups[i]);
    if (end < backups.size()) reply.set_next_page_token(std::to_string(end));
    return {};
  }

  Status RestoreTable(const pb::RestoreTableRequest& request, pb::Operation& reply) {
    STELE_ASSIGN_OR_RETURN(InstanceName parent, InstanceName::Parse(request.parent()));
    STELE_RETURN_IF_ERROR(CheckTableId(request.table_id()));
    if (!request.update_mask().paths().empty()) {
      return Fail(Code::kUnimplemented, "a restore changes no setting; use UpdateTable afterwards");
    }
    const TableName name{std::move(parent), request.table_id()};
    STELE_ASSIGN_OR_RETURN(const StoredBackup source, Find(request.backup()));
    pb::RestoreInfo origin;
    origin.set_source_type(pb::BACKUP);
    Summarize(source.backup, *origin.mutable_backup_info());
    const CloneOrder order{
        source.id,
        name.Path(),
        {{kRestoreInfo, origin.SerializeAsString()}, {kProtectionAttribute, ""}}};
    STELE_RETURN_IF_ERROR(MakeInstance(name));
    STELE_RETURN_IF_ERROR(OfNewTable(admin_, name, admin_.snapshots()->Clone({order}).status()));
    return ShowMade(kRestored, name, reply);
  }

  Status UndeleteTable(const pb::UndeleteTableRequest& request, pb::Operation& reply) {
    STELE_ASSIGN_OR_RETURN(const TableName name, TableName::Parse(request.name()));
    STELE_ASSIGN_OR_RETURN(SnapshotService* const snapshots, SnapshotsOf(admin_));
    if (admin_.FindTable(name.Path()).ok()) {
      return OfNewTable(admin_, name, {Code::kAlreadyExists, ""});
    }
    const auto dropped = FindDropped(*snapshots, name.Path());
    STELE_RETURN_IF_ERROR(OfTable(name, dropped.status()));
    STELE_RETURN_IF_ERROR(MakeInstance(name));
    const Status undropped = snapshots->Undrop({dropped->front().id, name.Path()}).status();
    STELE_RETURN_IF_ERROR(OfNewTable(admin_, name, undropped));
    return ShowMade(kUndeleted, name, reply);
  }

  Status GetOperation(std::string_view name, pb::Operation& reply) {
    const std::string_view kind = name.substr(0, name.find('/', name.find('/') + 1) + 1);
    const std::string_view rest = name.substr(kind.size());
    const std::string_view made = rest.substr(0, rest.rfind('/'));
    Status status;
    if (kind == kBackedUp) {
      const Result<StoredBackup> stored = Find(made);
      if (stored.ok()) ShowBackedUp(*stored, reply);
      status = stored.status();
    } else {
      const Result<TableName> table = TableName::Parse(made);
      status = table.ok() ? ShowMade(kind, *table, reply) : table.status();
    }
    const bool is_unknown = status.ok() ? reply.name() != name : status.code() <= Code::kNotFound;
    return is_unknown ? Fail(Code::kNotFound, "operation {} not found", Quoted(name)) : status;
  }

 private:
  static Status NoTiers() {
    return Fail(Code::kUnimplemented,
                "hot_to_standard_time is not implemented: all backups are alike");
  }

  static Result<BackupName> NewName(std::string_view parent, const std::string& id) {
    STELE_ASSIGN_OR_RETURN(ClusterName cluster, ClusterName::Parse(parent));
    if (cluster.is_any()) return Invalid("a backup's parent must name one cluster");
    STELE_RETURN_IF_ERROR(CheckTableId(id).WithContext("a backup's id is like a table's"));
    return BackupName{std::move(cluster), id};
  }

  static Result<SnapshotTerms> TermsOf(const BackupName& name, pb::Backup& kept,
                                       const pb::Backup::Time& expiry, int most_days) {
    kept.set_name(name.Text());
    SnapshotTerms terms{.path = name.Path(),
                        .attributes = {{kBackupAttribute, kept.SerializeAsString()}}};
    STELE_ASSIGN_OR_RETURN(terms.expires_nanos, ExpiryOf(expiry, SystemClock().WallNanos(),
                                                         std::chrono::days(most_days)));
    return terms;
  }

  static Status OfNew(const BackupName& name, const Status& status) {
    if (status.code() != Code::kAlreadyExists) return status;
    return Fail(Code::kAlreadyExists, "Backup already exists in this instance: {}", name.id);
  }

  Status MakeInstance(const TableName& name) {
    const Status found = admin_.GetNamespaceAttributes(name.parent.Path()).status();
    return found.code() == Code::kNotFound ? CreateNamespaces(admin_, name) : Status();
  }

  Result<StoredBackup> Find(std::string_view text) {
    STELE_ASSIGN_OR_RETURN(const BackupName name, BackupName::Parse(text));
    STELE_ASSIGN_OR_RETURN(SnapshotService* const snapshots, SnapshotsOf(admin_));
    const Result<SnapshotInfo> info = snapshots->Find(name.Path());
    if (info.ok()) {
      StoredBackup stored{info->id, BackupOf(name.parent.instance, *info)};
      if (stored.backup.name() == text) return stored;
    } else if (info.status().code() != Code::kNotFound) {
      return info.status();
    }
    return Fail(Code::kNotFound, "Backup not found: {}", text);
  }

  Result<std::vector<pb::Backup>> BackupsIn(const ClusterName& cluster) {
    const std::string space = cluster.instance.Path();
    STELE_ASSIGN_OR_RETURN(SnapshotService* const snapshots, SnapshotsOf(admin_));
    STELE_ASSIGN_OR_RETURN(const std::vector<SnapshotInfo> all, snapshots->List(space));
    std::vector<pb::Backup> backups;
    for (const SnapshotInfo& info : all) {
      // No request could name one whose name is not UTF-8.
      if (info.path.rfind('/') != space.size() || !IsUtf8(info.path)) continue;
      pb::Backup backup = BackupOf(cluster.instance, info);
      if (cluster.is_any() || backup.name().starts_with(cluster.Text() + "/")) {
        backups.push_back(std::move(backup));
      }
    }
    return backups;
  }

  // The response is the table as it is now.
  Status ShowMade(std::string_view kind, const TableName& name, pb::Operation& operation) {
    const Result<TableId> id = admin_.FindTable(name.Path());
    const Result<TableSchema> schema = id.ok() ? admin_.GetSchema(*id) : id.status();
    STELE_RETURN_IF_ERROR(OfTable(name, schema.status()));
    pb::Table table;
    table.set_name(name.Text());
    Describe(*schema, table);
    Complete(kind, name.Text(), *id, operation);
    Pack("Table", table, *operation.mutable_response());
    if (kind == kUndeleted) {
      pb::UndeleteTableMetadata metadata;
      metadata.set_name(name.Text());
      Pack("UndeleteTableMetadata", metadata, *operation.mutable_metadata());
      return {};
    }
    pb::RestoreInfo origin;
    origin.ParseFromString(table.restore_info());
    pb::RestoreTableMetadata metadata;
    metadata.set_name(name.Text());
    metadata.set_source_type(origin.source_type());
    *metadata.mutable_backup_info() = origin.backup_info();
    metadata.mutable_progress()->set_progress_percent(100);
    Pack("RestoreTableMetadata", metadata, *operation.mutable_metadata());
    return {};
  }

  AdminService& admin_;
};

}  // namespace

void AddBackups(const Backing& backing, grpcserver::Methods& methods) {
#define STELE_BACKUPS(name) \
  MethodOf("/google.bigtable.admin.v2.BigtableTableAdmin/" #name, backing, &BackupAdmin::name)
  methods.insert(methods.end(), {STELE_BACKUPS(CreateBackup), STELE_BACKUPS(CopyBackup),
                                 STELE_BACKUPS(GetBackup), STELE_BACKUPS(UpdateBackup),
                                 STELE_BACKUPS(DeleteBackup), STELE_BACKUPS(ListBackups),
                                 STELE_BACKUPS(RestoreTable), STELE_BACKUPS(UndeleteTable)});
#undef STELE_BACKUPS
}

bool IsBackupOperation(std::string_view name) {
  return name.starts_with(kBackedUp) || name.starts_with(kRestored) || name.starts_with(kUndeleted);
}

Status GetBackupOperation(const Backing& backing, std::string_view name, pb::Operation& operation) {
  return BackupAdmin(backing).GetOperation(name, operation);
}

}  // namespace stele::bigtable
