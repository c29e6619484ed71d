#include "cluster/cluster_state.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/errors.h"
#include "catalog/record_codec.h"

namespace stele {
namespace {

namespace codec = record_codec;

template <typename Map>
const typename Map::mapped_type* FindIn(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

bool IsCompact(const TabletRecord& tablet) {
  if (tablet.files.empty()) return true;
  const auto ages = [](const auto& family) { return family.second.Uses(Retention::Kind::kMaxAge); };
  if (std::ranges::any_of(tablet.retention, ages) || !tablet.range_deletes.empty() ||
      !tablet.past_retention.empty() || tablet.major_nanos < tablet.made_nanos) {
    return false;
  }
  return std::ranges::all_of(tablet.files, [&tablet](const FileRef& file) {
    return file.sealed_nanos <= tablet.major_nanos;
  });
}

Status ApplyNode(ClusterState& state, const CatalogEntry& entry, Instant now, StateChange& change) {
  const NodeId id = IdInKey(entry.key, std::strlen(kNodesPrefix));
  if (entry.revision == 0) {
    state.nodes.erase(id);
    change.nodes = true;
    return {};
  }
  Result<NodeRecord> record = DecodeNode(entry);
  const NodeEntry* old = state.FindNode(id);
  if (!record.ok()) {
    // It may well be serving, so it must not pass for gone.
    const Duration lease = old != nullptr ? old->record.lease : kLongestLease;
    state.nodes[id] = {{.id = id, .lease = lease, .revision = entry.revision}, now, now};
    return record.status();
  }
  const Instant steady_since = old != nullptr && old->IsSteady(now) ? old->steady_since : now;
  change.nodes = change.nodes || old == nullptr || old->record.ready != record->ready ||
                 old->record.trouble.empty() != record->trouble.empty();
  state.nodes[id] = {std::move(*record), now, steady_since};
  return {};
}

void ForgetIfEmpty(ClusterState& state, TableId id) {
  const TableEntry& table = state.tables[id];
  if (table.record == nullptr && table.tablets.empty()) state.tables.erase(id);
}

void RenewCard(ClusterState& state, TableId id) {
  TableEntry& table = state.tables[id];
  if (const auto old = std::exchange(table.card, nullptr); old != nullptr) {
    const auto name = state.named.find(old->path);
    if (name != state.named.end() && name->second == id) state.named.erase(name);
  }
  if (!table.is_live() || table.path.empty()) return;
  table.card = std::make_shared<const TableCard>(TableCard{id, table.path, table.record->schema});
  state.named[table.path] = id;
}

Status ApplyTable(ClusterState& state, const CatalogEntry& entry, StateChange& change) {
  const TableId id = IdInKey(entry.key, std::strlen(codec::kTablesPrefix));
  std::shared_ptr<TableRecord> record;
  if (entry.revision != 0) {
    record = std::make_shared<TableRecord>();
    STELE_RETURN_IF_ERROR(codec::Decode(entry, *record));
  }
  state.tables[id].record = std::move(record);
  RenewCard(state, id);
  change.tables.insert(id);
  ForgetIfEmpty(state, id);
  return {};
}

void RemoveTablet(ClusterState& state, const TabletEntry& tablet) {
  ClusterState::TabletIds& owned = state.owned[tablet.owner];
  owned[tablet.table].erase(tablet.id);
  if (owned[tablet.table].empty()) owned.erase(tablet.table);
  if (owned.empty()) state.owned.erase(tablet.owner);
  TableEntry& table = state.tables[tablet.table];
  state.with_imports.erase({tablet.table, tablet.id});
  table.in_order.erase({tablet.rows.start, tablet.id});
  table.tablets.erase(TabletId{tablet.id});
}

void AddTablet(ClusterState& state, const TabletRecord& record, CatalogEntry stored) {
  TableEntry& table = state.tables[record.table];
  const auto is_users = [](const FileRef& file) { return !file.is_hidden(); };
  TabletEntry& tablet = table.tablets[record.id];
  tablet = {.table = record.table,
            .id = record.id,
            .rows = record.rows,
            .owner = record.owner,
            .log = record.log,
            .schema_version = record.schema_version,
            .bytes = record.UserBytes(),
            .files = static_cast<uint32_t>(std::ranges::count_if(record.files, is_users)),
            .is_compact = IsCompact(record),
            .made_nanos = record.made_nanos,
            .placed_nanos = record.placed_nanos,
            .major_nanos = record.major_nanos,
            .imports = record.imports,
            .stored = std::move(stored)};
  table.in_order[{tablet.rows.start, tablet.id}] = &tablet;
  state.owned[tablet.owner][tablet.table].insert(tablet.id);
  if (!tablet.imports.empty()) state.with_imports.emplace(tablet.table, tablet.id);
}

Status ApplyTablet(ClusterState& state, CatalogEntry entry, StateChange& change) {
  const TableId table = IdInKey(entry.key, std::strlen(codec::kTabletsPrefix));
  const TabletId id = IdInKey(entry.key, codec::TabletsPrefix(table).size());
  const bool deleted = entry.revision == 0;
  TabletRecord record;
  if (!deleted) STELE_RETURN_IF_ERROR(codec::Decode(entry, record));

  const TabletEntry* old = state.FindTablet(table, id);
  const bool changed = old == nullptr || deleted || old->owner != record.owner ||
                       old->log != record.log || old->schema_version != record.schema_version;
  change.imports |= !state.imports.empty() && (changed || old->imports != record.imports);
  if (old != nullptr) {
    if (changed) change.tablets.emplace(old->owner, table);
    RemoveTablet(state, *old);
  }
  if (deleted) {
    ForgetIfEmpty(state, table);
    return {};
  }
  if (changed) change.tablets.emplace(record.owner, table);
  AddTablet(state, record, std::move(entry));
  return {};
}

Status ApplyImport(ClusterState& state, const CatalogEntry& entry, StateChange& change) {
  change.imports = true;
  const ImportId id = IdInKey(entry.key, std::strlen(codec::kImportsPrefix));
  if (entry.revision == 0) {
    state.imports.erase(id);
    return {};
  }
  ImportRecord record;
  Status decoded = codec::Decode(entry, record);
  // It may be committed, so its notes must stay. It is of no table, and goes to no tablet.
  if (!decoded.ok()) record = {.id = id, .state = ImportState::kCommitted};
  state.imports[id] = std::move(record);
  return decoded;
}

Status ApplySnapshot(ClusterState& state, const CatalogEntry& entry) {
  const SnapshotId id = IdInKey(entry.key, std::strlen(codec::kSnapshotsPrefix));
  if (entry.revision == 0) {
    state.snapshots.erase(id);
    return {};
  }
  SnapshotRecord record;
  STELE_RETURN_IF_ERROR(codec::Decode(entry, record));
  state.snapshots[id] = std::move(record);
  return {};
}

}  // namespace

TabletRecord TabletEntry::Record() const {
  TabletRecord record;
  STELE_CHECK(codec::Decode(stored, record).ok());  // As it did to get here.
  return record;
}

TableEntry::Order::const_iterator TableEntry::Find(std::string_view row) const {
  auto found = in_order.upper_bound({row, std::numeric_limits<TabletId>::max()});
  if (found == in_order.begin()) return in_order.end();
  return (--found)->second->rows.Contains(row) ? found : in_order.end();
}

Status ClusterState::Apply(CatalogEntry entry, Instant now, StateChange& change) {
  const std::string& key = entry.key;
  if (key.starts_with(codec::kTabletsPrefix)) return ApplyTablet(*this, std::move(entry), change);
  if (key.starts_with(kNodesPrefix)) return ApplyNode(*this, entry, now, change);
  if (key.starts_with(codec::kTablesPrefix)) return ApplyTable(*this, entry, change);
  if (key.starts_with(codec::kImportsPrefix)) return ApplyImport(*this, entry, change);
  if (key.starts_with(codec::kSnapshotsPrefix)) return ApplySnapshot(*this, entry);
  if (key.starts_with(codec::kSettingsPrefix)) {
    change.settings = true;
    return codec::Decode(entry, settings);
  }
  if (key == codec::kFormatKey && entry.revision != 0) {
    format = codec::CheckFormat(entry);
    return format;
  }
  if (key.starts_with(kDrainsPrefix)) {
    const NodeId node = IdInKey(key, std::strlen(kDrainsPrefix));
    drained.erase(node);
    if (entry.revision != 0) drained.insert(node);
    change.nodes = true;
  } else if (key.starts_with(codec::kNamesPrefix) && entry.revision != 0) {
    NameRecord name;
    STELE_RETURN_IF_ERROR(codec::Decode(entry, name));
    if (name.is_namespace()) return {};
    tables[name.table].path = name.path.text();
    RenewCard(*this, name.table);
  }
  return {};
}

const NodeEntry* ClusterState::FindNode(NodeId node) const { return FindIn(nodes, node); }

const TableEntry* ClusterState::FindLiveTable(TableId table) const {
  const TableEntry* found = FindIn(tables, table);
  return found != nullptr && found->is_live() ? found : nullptr;
}

const TabletEntry* ClusterState::FindTablet(TableId table, TabletId tablet) const {
  const TableEntry* found = FindIn(tables, table);
  return found == nullptr ? nullptr : FindIn(found->tablets, tablet);
}

std::string ClusterState::AddressOf(NodeId node) const {
  const NodeEntry* found = FindNode(node);
  return found == nullptr ? "" : found->record.address;
}

std::string ClusterState::PathOf(TableId table) const {
  const TableEntry* found = FindLiveTable(table);
  return found == nullptr ? "" : found->path;
}

size_t ClusterState::CountOwned(NodeId node) const {
  size_t count = 0;
  if (const TabletIds* ids = FindIn(owned, node)) {
    for (const auto& [table, tablets] : *ids) count += tablets.size();
  }
  return count;
}

bool ClusterState::TakesTablets(NodeId node, Instant now) const {
  const NodeEntry* found = FindNode(node);
  return found != nullptr && found->record.ready && found->record.trouble.empty() &&
         !found->IsSilent(now) && !drained.contains(node);
}

NodeId ClusterState::Master(Instant now) const {
  for (const auto& [id, node] : nodes) {
    if (!node.IsSilent(now)) return id;
  }
  return 0;
}

}  // namespace stele
