// Snapshots. Their names have no namespace in HBase, so each is kept in its table's.
#include "base/clock.h"
#include "base/errors.h"
#include "hbase/admin_desk.h"
#include "hbase/snapshots.pb.h"
#include "service/snapshot_lookup.h"

namespace stele::hbase {
namespace {

using namespace pb::admin;

constexpr const char* kType = "hbase.snapshot_type";
constexpr int kManifestVersion = 2;  // What HBase's own say.
// HBase takes a TTL that is out of range for none.
constexpr int64_t kMaxTtlSeconds = int64_t{100} * 366 * 86400;
constexpr int64_t kExpectedMillis = 300'000;

// A snapshot whose name and table HBase can spell.
struct VisibleSnapshot {
  SnapshotInfo info;
  TableName name;
  TableName table;
};

Result<std::vector<VisibleSnapshot>> ListVisible(AdminDesk& desk) {
  STELE_ASSIGN_OR_RETURN(SnapshotService* const snapshots, SnapshotsOf(desk.admin));
  STELE_ASSIGN_OR_RETURN(std::vector<SnapshotInfo> all, snapshots->List("/"));
  std::vector<VisibleSnapshot> visible;
  for (SnapshotInfo& info : all) {
    std::optional<TableName> name = TableName::OfPath(info.path);
    std::optional<TableName> table = TableName::OfPath(info.table);
    if (name && table) visible.push_back({std::move(info), std::move(*name), std::move(*table)});
  }
  return visible;
}

Outcome Find(AdminDesk& desk, const std::string& name, VisibleSnapshot& found) {
  STELE_ASSIGN_OR_RETURN(std::vector<VisibleSnapshot> all, ListVisible(desk));
  std::erase_if(all, [&name](const VisibleSnapshot& one) { return one.name.name != name; });
  if (all.empty()) {
    return {Exception::kSnapshotDoesNotExist,
            fmt::format("snapshot {} does not exist", Quoted(name))};
  }
  if (all.size() > 1) {
    return Invalid("{} and {} are both called {}; HQL can tell them apart",
                   Quoted(all[0].info.path), Quoted(all[1].info.path), Quoted(name));
  }
  found = std::move(all.front());
  return {};
}

void Describe(const VisibleSnapshot& snapshot, SnapshotDescription& description) {
  const SnapshotInfo& info = snapshot.info;
  description.set_name(snapshot.name.name);
  description.set_table(snapshot.table.Text());
  description.set_creation_time(info.taken_nanos / 1'000'000);
  description.set_version(kManifestVersion);
  SnapshotDescription::Type type = SnapshotDescription::FLUSH;
  if (const auto kept = info.attributes.find(kType); kept != info.attributes.end()) {
    SnapshotDescription::Type_Parse(kept->second, &type);
  }
  description.set_type(type);
  if (info.expires_nanos == 0) return;
  description.set_ttl((info.expires_nanos - info.taken_nanos) / kNanosPerSecond);
}

Outcome ParseTable(const SnapshotDescription& description, TableName& table) {
  const std::optional<TableName> parsed = TableName::Parse(description.table());
  if (!parsed) return Invalid("{} is no name for a table", Quoted(description.table()));
  table = *parsed;
  return {};
}

// Whatever its type, it has every write that was acknowledged before.
Outcome Take(AdminDesk& desk, const SnapshotDescription& description, Nonce nonce) {
  TableName table;
  STELE_RETURN_IF_THROWN(ParseTable(description, table));
  const std::optional<TableName> name = TableName::Parse(table.space + ":" + description.name());
  if (!name) return Invalid("{} is no name for a snapshot", Quoted(description.name()));
  const auto refuse_unless_repeated = [&]() -> Outcome {
    VisibleSnapshot old;
    STELE_RETURN_IF_THROWN(Find(desk, name->name, old));
    if (IsRepeat(nonce, old.info.attributes)) return {};
    return {Exception::kSnapshotExists, fmt::format("snapshot {} exists", Quoted(name->name))};
  };
  Outcome known = refuse_unless_repeated();
  if (known.exception() != Exception::kSnapshotDoesNotExist) return known;

  SnapshotTerms terms{.path = name->Path(),
                      .attributes = {{kType, SnapshotDescription::Type_Name(description.type())}}};
  if (description.ttl() > 0 && description.ttl() <= kMaxTtlSeconds) {
    terms.ttl_nanos = description.ttl() * kNanosPerSecond;
  }
  Remember(nonce, terms.attributes);
  STELE_ASSIGN_OR_RETURN(SnapshotService* const snapshots, SnapshotsOf(desk.admin));
  const Status taken = snapshots->Take(table.Path(), terms).status();
  if (taken.code() == Code::kAlreadyExists) return refuse_unless_repeated();
  if (taken.code() != Code::kNotFound) return taken;
  return {Exception::kSnapshotCreation, std::string(taken.message())};
}

Outcome TakeSnapshot(AdminDesk& desk, const SnapshotRequest& request, SnapshotResponse& response) {
  response.set_expected_timeout(kExpectedMillis);
  response.set_proc_id(Procedures::kDone);
  return Take(desk, request.snapshot(), NonceOf(request));
}

Outcome IsSnapshotDone(AdminDesk& desk, const IsSnapshotDoneRequest& request,
                       IsSnapshotDoneResponse& response) {
  VisibleSnapshot snapshot;
  Outcome found = Find(desk, request.snapshot().name(), snapshot);
  if (found.exception() == Exception::kSnapshotDoesNotExist) {
    return {Exception::kUnknownSnapshot, found.message()};
  }
  response.set_done(true);
  Describe(snapshot, *response.mutable_snapshot());
  return found;
}

Outcome GetCompletedSnapshots(AdminDesk& desk, const pb::Empty& /*request*/,
                              GetCompletedSnapshotsResponse& response) {
  STELE_ASSIGN_OR_RETURN(const std::vector<VisibleSnapshot> all, ListVisible(desk));
  for (const VisibleSnapshot& snapshot : all) Describe(snapshot, *response.add_snapshots());
  return {};
}

Outcome DeleteSnapshot(AdminDesk& desk, const DeleteSnapshotRequest& request,
                       pb::Empty& /*response*/) {
  VisibleSnapshot snapshot;
  STELE_RETURN_IF_THROWN(Find(desk, request.snapshot().name(), snapshot));
  return desk.admin.snapshots()->Delete(snapshot.info.id);
}

// Also a clone, if the table does not exist. A clone is enabled, and a restored table is not.
Outcome RestoreSnapshot(AdminDesk& desk, const SnapshotRequest& request, Nonce nonce) {
  TableName table;
  STELE_RETURN_IF_THROWN(ParseTable(request.snapshot(), table));
  if (table.Text() == kMetaTable) return {Exception::kConstraint, "hbase:meta cannot be changed"};
  std::shared_ptr<const TableCard> card;
  Outcome found = desk.tables.Find(table, card);
  if (!found.ok() && found.exception() != Exception::kTableNotFound) return found;
  if (found.ok() && IsRepeat(nonce, card->schema.attributes)) return {};
  VisibleSnapshot snapshot;
  STELE_RETURN_IF_THROWN(Find(desk, request.snapshot().name(), snapshot));
  if (found.ok() && !IsDisabled(card->schema)) return {Exception::kTableNotDisabled, table.Text()};

  stele::TableSchema marks;
  SetDisabled(true, marks);
  if (!found.ok()) marks.attributes.begin()->second.clear();
  Remember(nonce, marks.attributes);
  const CloneOrder order{snapshot.info.id, table.Path(), marks.attributes};
  SnapshotService& snapshots = *desk.admin.snapshots();
  if (found.ok()) return snapshots.Restore(order).status();

  Attributes configuration;
  STELE_RETURN_IF_THROWN(desk.namespaces.Find(table.space, configuration));
  const Status cloned = snapshots.Clone({order}).status();
  if (cloned.code() != Code::kAlreadyExists) return cloned;
  if (desk.tables.Find(table, card).ok() && IsRepeat(nonce, card->schema.attributes)) return {};
  return {Exception::kTableExists, table.Text()};
}

Outcome SwitchSnapshotCleanup(AdminDesk& /*desk*/, const Flag& request, Flag& response) {
  response.set_on(true);
  return request.on() ? Outcome() : Unsupported("keeping snapshots beyond their TTL");
}

}  // namespace

void AddSnapshotMethods(AdminMethodList& methods) {
  methods.Add(kMasterService, "Snapshot", TakeSnapshot);
  methods.Add(kMasterService, "IsSnapshotDone", IsSnapshotDone);
  methods.Add(kMasterService, "GetCompletedSnapshots", GetCompletedSnapshots);
  methods.Add(kMasterService, "DeleteSnapshot", DeleteSnapshot);
  methods.Add(kMasterService, "SwitchSnapshotCleanup", SwitchSnapshotCleanup);
  methods.AddProcedure("RestoreSnapshot", RestoreSnapshot);
}

}  // namespace stele::hbase
