// The catalog, read and written as records.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "catalog/import_record.h"
#include "catalog/records.h"
#include "catalog/snapshot_record.h"
#include "model/setting.h"

namespace stele {

// Every cell file's name starts with this.
inline constexpr std::string_view kCellFilePrefix = "tables/";

// Records to change together. Each must still be at the `revision` that it carries (0: absent).
class RecordChange {
 public:
  void Put(const NameRecord& name);
  void Put(const TableRecord& table);
  void Put(const TabletRecord& tablet);
  void Put(const LogRecord& log);
  void Put(const ImportRecord& import);
  void Put(const ManifestPart& part);
  void Put(const SnapshotRecord& snapshot);
  void Put(const SnapshotName& name);
  void Put(const ImagePage& page);
  void Put(const SettingRecord& setting);
  void Delete(const NameRecord& name);
  void Delete(const TableRecord& table);
  void Delete(const TabletRecord& tablet);
  void Delete(const LogRecord& log);
  void Delete(const ImportRecord& import);
  void Delete(const SnapshotRecord& snapshot);
  void Delete(const SnapshotName& name);
  void Delete(const SettingRecord& setting);
  // Whatever its revision.
  void DeleteIfPresent(const ManifestPart& part);
  void DeleteIfPresent(const ImagePage& page);
  // Leaves it as it is.
  void Expect(const SnapshotRecord& snapshot);

  CatalogTransaction& transaction() { return transaction_; }
  const CatalogTransaction& transaction() const { return transaction_; }

 private:
  CatalogTransaction transaction_;
};

// Every record but the parts of manifests, as of one revision.
struct CatalogSnapshot {
  bool initialized = false;  // If not, the catalog is empty.
  uint64_t next_id = 1;
  std::vector<NameRecord> names;
  std::map<TableId, TableRecord> tables;
  std::map<TableId, std::vector<TabletRecord>> tablets;  // In the order of their rows.
  std::map<LogId, LogRecord> logs;
  SettingMap settings;
  std::map<ImportId, ImportRecord> imports;
  std::map<SnapshotId, SnapshotRecord> snapshots;
  std::vector<SnapshotName> snapshot_names;
  std::map<SnapshotId, std::vector<ImagePage>> images;  // In the order of their numbers.
};

// Thread-safe. A record that cannot be read is kCorruption or kNewerFormat.
class RecordStore {
 public:
  explicit RecordStore(Catalog& catalog) : catalog_(catalog) {}

  Catalog& catalog() { return catalog_; }

  // Marks a new catalog with this format's version, or refuses one of a version that it cannot
  // read.
  Status Initialize();

  // The first of `count` consecutive ids that were never given out, for tables, tablets or logs.
  Result<uint64_t> NewIds(uint64_t count);

  // REQUIRES: !path.is_root().
  Result<std::optional<NameRecord>> FindName(const Path& path);
  // Sorted by name.
  Result<std::vector<NameRecord>> Children(const Path& parent);
  Result<std::optional<TableRecord>> FindTable(TableId table);
  Result<std::vector<TableRecord>> Tables();
  Result<std::optional<TabletRecord>> FindTablet(TableId table, TabletId tablet);
  // In the order of their rows.
  Result<std::vector<TabletRecord>> Tablets(TableId table);
  Result<std::optional<LogRecord>> FindLog(LogId log);
  Result<std::vector<LogRecord>> Logs();
  Result<std::optional<SettingRecord>> FindSetting(const std::string& key);
  Result<SettingMap> AllSettings();
  Result<std::optional<ImportRecord>> FindImport(ImportId import);
  Result<std::vector<ImportRecord>> Imports();
  // The files of a committed import. kConflict if it has been completed since it was read.
  Result<std::vector<ManifestFile>> Manifest(const ImportRecord& import);
  Result<std::optional<SnapshotRecord>> FindSnapshot(SnapshotId snapshot);
  Result<std::vector<SnapshotRecord>> Snapshots();
  Result<std::optional<SnapshotName>> FindSnapshotName(const Path& path);
  Result<std::vector<SnapshotName>> SnapshotNames(const Path& parent);
  Result<std::optional<ImagePage>> FindImagePage(SnapshotId snapshot, uint64_t number);
  Result<CatalogSnapshot> Snapshot();

  // Returns the revision that the records put now have. Settles an unknown outcome by reading
  // back, and returns kOutcomeUnknown only if that fails too.
  Result<Revision> Commit(const RecordChange& change);

 private:
  Catalog& catalog_;
  // Keeps a later commit from covering the traces of one that is being read back.
  std::mutex commit_mutex_;
};

}  // namespace stele
