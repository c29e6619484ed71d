// The catalog as of one revision, arranged for looking things up.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "catalog/import_record.h"
#include "catalog/records.h"
#include "catalog/snapshot_record.h"
#include "cluster/node_record.h"
#include "model/setting.h"
#include "service/atlas.h"

namespace stele {

struct NodeEntry {
  NodeRecord record;
  // When this revision of it was first seen here. The lease that it gave ends a lease after that,
  // at the latest.
  Instant seen_at;
  Instant steady_since;  // Since then, no two of its heartbeats were seen far apart.

  bool IsSilent(Instant now) const { return now - seen_at >= record.lease; }
  bool IsSteady(Instant now) const { return now - seen_at < record.lease / 2; }
};

struct TabletEntry {
  TableId table = 0;
  TabletId id = 0;
  KeyRange rows;
  NodeId owner = 0;
  LogId log = 0;
  uint64_t schema_version = 0;
  uint64_t bytes = 0;
  uint32_t files = 0;
  bool is_compact = false;  // Compacting it whole would change nothing.
  int64_t made_nanos = 0;
  int64_t placed_nanos = 0;
  int64_t major_nanos = 0;
  std::vector<AttachedImport> imports;
  CatalogEntry stored;

  TabletRecord Record() const;
  bool IsOpenForWrites() const { return owner != 0 && log == owner; }
};

struct TableEntry {
  // By first row. Two can share one only in the middle of a commit.
  using Order = std::map<std::pair<std::string_view, TabletId>, const TabletEntry*>;

  std::shared_ptr<const TableRecord> record;  // Null only in the middle of a commit.
  std::string path;
  std::shared_ptr<const TableCard> card;  // Of those two. Null unless it is live and named.
  std::map<TabletId, TabletEntry> tablets;
  Order in_order;

  bool is_live() const { return record != nullptr && record->is_live(); }
  // Where the tablet that holds `row` is in the order, or its end if there is none.
  Order::const_iterator Find(std::string_view row) const;
};

// What an update has changed, leaving aside loads and files.
struct StateChange {
  bool whole = false;
  bool nodes = false;    // Which there are, or which of them take tablets.
  bool imports = false;  // Their records, or which tablets have them.
  bool settings = false;
  std::set<TableId> tables;
  std::set<std::pair<NodeId, TableId>> tablets;  // By their owners, before and after.
};

struct ClusterState {
  using TabletIds = std::map<TableId, std::set<TabletId>>;

  Revision revision = 0;
  Instant updated_at;
  Status format;  // Why this Stele cannot use the catalog, if it cannot.
  std::map<NodeId, NodeEntry> nodes;
  std::set<NodeId> drained;
  std::map<TableId, TableEntry> tables;
  std::map<std::string, TableId, std::less<>> named;  // By the path of each card.
  std::map<NodeId, TabletIds> owned;  // Also by 0, and by nodes that are gone. No part is empty.
  SettingMap settings;
  std::map<ImportId, ImportRecord> imports;
  std::set<std::pair<TableId, TabletId>> with_imports;  // The tablets that have notes of any.
  std::map<SnapshotId, SnapshotRecord> snapshots;

  // An entry that cannot be read is an error, and changes nothing.
  Status Apply(CatalogEntry entry, Instant now, StateChange& change);

  // These return null if there is none.
  const NodeEntry* FindNode(NodeId node) const;
  const TableEntry* FindLiveTable(TableId table) const;
  const TabletEntry* FindTablet(TableId table, TabletId tablet) const;
  // These are empty if there is none.
  std::string AddressOf(NodeId node) const;
  std::string PathOf(TableId table) const;

  size_t CountOwned(NodeId node) const;
  bool TakesTablets(NodeId node, Instant now) const;
  // The first node that is not silent, or 0. Nodes may disagree, and no harm comes of it.
  NodeId Master(Instant now) const;
};

}  // namespace stele
