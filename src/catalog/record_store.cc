#include "catalog/record_store.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "catalog/record_codec.h"

namespace stele {
namespace {

namespace codec = record_codec;

template <typename Record>
void AddPut(const Record& record, CatalogTransaction& transaction) {
  transaction.expected.emplace_back(codec::Key(record), record.revision);
  transaction.puts.emplace_back(codec::Key(record), codec::Encode(record));
}

template <typename Record>
void AddDelete(const Record& record, CatalogTransaction& transaction) {
  transaction.expected.emplace_back(codec::Key(record), record.revision);
  transaction.deletes.push_back(codec::Key(record));
}

// `record` has only the fields that make its key.
template <typename Record>
Result<std::optional<Record>> Find(Catalog& catalog, Record record) {
  STELE_ASSIGN_OR_RETURN(const std::optional<CatalogEntry> entry, catalog.Get(codec::Key(record)));
  if (!entry) return std::optional<Record>();
  STELE_RETURN_IF_ERROR(codec::Decode(*entry, record));
  return std::optional(std::move(record));
}

template <typename Record>
Result<std::vector<Record>> List(Catalog& catalog, const std::string& prefix) {
  STELE_ASSIGN_OR_RETURN(const std::vector<CatalogEntry> entries, catalog.List(prefix));
  std::vector<Record> records;
  for (const CatalogEntry& entry : entries) {
    STELE_RETURN_IF_ERROR(codec::Decode(entry, records.emplace_back()));
  }
  return records;
}

void SortByRows(std::vector<TabletRecord>& tablets) {
  std::ranges::sort(tablets, [](const TabletRecord& a, const TabletRecord& b) {
    return a.rows.start < b.rows.start;
  });
}

template <typename Record>
Status DecodeById(const CatalogEntry& entry, std::map<uint64_t, Record>& records) {
  Record record;
  STELE_RETURN_IF_ERROR(codec::Decode(entry, record));
  const uint64_t id = record.id;
  records[id] = std::move(record);
  return {};
}

Status AddSnapshotRecord(const CatalogEntry& entry, CatalogSnapshot& catalog) {
  SnapshotRecord record;
  STELE_RETURN_IF_ERROR(codec::Decode(entry, record));
  const SnapshotId id = record.info.id;
  catalog.snapshots[id] = std::move(record);
  return {};
}

Status AddImagePage(const CatalogEntry& entry, CatalogSnapshot& catalog) {
  ImagePage page;
  STELE_RETURN_IF_ERROR(codec::Decode(entry, page));
  std::vector<ImagePage>& pages = catalog.images[page.snapshot];
  pages.push_back(std::move(page));
  return {};
}

Status AddToSnapshot(const CatalogEntry& entry, CatalogSnapshot& snapshot) {
  const std::string& key = entry.key;
  if (key == codec::kFormatKey || key.starts_with(codec::kClusterPrefix)) return {};
  if (key == codec::kNextIdKey) return codec::Decode(entry, snapshot.next_id);
  if (key.starts_with(codec::kTablesPrefix)) return DecodeById(entry, snapshot.tables);
  if (key.starts_with(codec::kLogsPrefix)) return DecodeById(entry, snapshot.logs);
  if (key.starts_with(codec::kSettingsPrefix)) return codec::Decode(entry, snapshot.settings);
  if (key.starts_with(codec::kImportsPrefix)) return DecodeById(entry, snapshot.imports);
  if (key.starts_with(codec::kManifestsPrefix)) return {};
  if (key.starts_with(codec::kSnapshotsPrefix)) return AddSnapshotRecord(entry, snapshot);
  if (key.starts_with(codec::kImagesPrefix)) return AddImagePage(entry, snapshot);
  if (key.starts_with(codec::kSnapshotNamesPrefix)) {
    return codec::Decode(entry, snapshot.snapshot_names.emplace_back());
  }
  if (key.starts_with(codec::kNamesPrefix)) {
    return codec::Decode(entry, snapshot.names.emplace_back());
  }
  // An entry that is not understood might refer to files.
  if (!key.starts_with(codec::kTabletsPrefix)) {
    return NewerFormat("catalog entry {} is of no known kind", Quoted(key));
  }
  TabletRecord tablet;
  STELE_RETURN_IF_ERROR(codec::Decode(entry, tablet));
  std::vector<TabletRecord>& siblings = snapshot.tablets[tablet.table];
  siblings.push_back(std::move(tablet));
  return {};
}

// Works out what became of a transaction that ended in `unknown`. The revision that it returns for
// one without puts is 0.
Result<Revision> ReadBack(Catalog& catalog, const CatalogTransaction& transaction,
                          const Status& unknown) {
  std::map<std::string, CatalogEntry> now;  // An absent key has a blank entry.
  bool untouched = true;
  for (const auto& [key, revision] : transaction.expected) {
    auto entry = catalog.Get(key);
    if (!entry.ok()) return unknown;
    now[key] = entry->value_or(CatalogEntry());
    untouched = untouched && now[key].revision == revision;
  }
  if (untouched) return Status(catalog.failure_code(), std::string(unknown.message()));

  const Revision revision =
      transaction.puts.empty() ? 0 : now[transaction.puts.front().first].revision;
  for (const auto& [key, value] : transaction.puts) {
    if (revision == 0 || now[key].revision != revision || now[key].value != value) return unknown;
  }
  for (const std::string& key : transaction.deletes) {
    if (now[key].revision != 0) return unknown;
  }
  return revision;
}

}  // namespace

void RecordChange::Put(const NameRecord& name) { AddPut(name, transaction_); }
void RecordChange::Put(const TableRecord& table) { AddPut(table, transaction_); }
void RecordChange::Put(const TabletRecord& tablet) { AddPut(tablet, transaction_); }
void RecordChange::Put(const LogRecord& log) { AddPut(log, transaction_); }
void RecordChange::Put(const SettingRecord& setting) { AddPut(setting, transaction_); }
void RecordChange::Put(const ImportRecord& import) { AddPut(import, transaction_); }
void RecordChange::Put(const ManifestPart& part) { AddPut(part, transaction_); }
void RecordChange::Put(const SnapshotRecord& snapshot) { AddPut(snapshot, transaction_); }
void RecordChange::Put(const SnapshotName& name) { AddPut(name, transaction_); }
void RecordChange::Put(const ImagePage& page) { AddPut(page, transaction_); }
void RecordChange::Delete(const NameRecord& name) { AddDelete(name, transaction_); }
void RecordChange::Delete(const TableRecord& table) { AddDelete(table, transaction_); }
void RecordChange::Delete(const TabletRecord& tablet) { AddDelete(tablet, transaction_); }
void RecordChange::Delete(const LogRecord& log) { AddDelete(log, transaction_); }
void RecordChange::Delete(const SettingRecord& setting) { AddDelete(setting, transaction_); }
void RecordChange::Delete(const ImportRecord& import) { AddDelete(import, transaction_); }
void RecordChange::Delete(const SnapshotRecord& snapshot) { AddDelete(snapshot, transaction_); }
void RecordChange::Delete(const SnapshotName& name) { AddDelete(name, transaction_); }
void RecordChange::DeleteIfPresent(const ManifestPart& part) {
  transaction_.deletes.push_back(codec::Key(part));
}
void RecordChange::DeleteIfPresent(const ImagePage& page) {
  transaction_.deletes.push_back(codec::Key(page));
}
void RecordChange::Expect(const SnapshotRecord& snapshot) {
  transaction_.expected.emplace_back(codec::Key(snapshot), snapshot.revision);
}

Status RecordStore::Initialize() {
  STELE_ASSIGN_OR_RETURN(const auto mark, catalog_.Get(codec::kFormatKey));
  if (mark) return codec::CheckFormat(*mark);
  STELE_RETURN_IF_ERROR(Snapshot().status());  // Refuses entries without a mark.
  RecordChange change;
  change.transaction() = {.expected = {{codec::kFormatKey, 0}},
                          .puts = {{codec::kFormatKey, codec::Encode(codec::kFormatVersion)}}};
  const Status status = Commit(change).status();
  return status.code() == Code::kConflict ? Initialize() : status;
}

Result<uint64_t> RecordStore::NewIds(uint64_t count) {
  // Two callers would write the same value, so reading back could not tell which of them had won.
  // After an unknown outcome, those ids are given up instead.
  bool gave_up = false;
  while (true) {
    STELE_ASSIGN_OR_RETURN(const auto entry, catalog_.Get(codec::kNextIdKey));
    uint64_t first = 1;
    if (entry) STELE_RETURN_IF_ERROR(codec::Decode(*entry, first));
    const CatalogTransaction take{.expected = {{codec::kNextIdKey, entry ? entry->revision : 0}},
                                  .puts = {{codec::kNextIdKey, codec::Encode(first + count)}}};
    const Status status = catalog_.Commit(take).status();
    if (status.ok()) return first;
    if (status.code() == Code::kOutcomeUnknown) {
      if (std::exchange(gave_up, true))
        return Status(catalog_.failure_code(), std::string(status.message()));
    } else if (status.code() != Code::kConflict) {
      return status;
    }
  }
}

Result<std::optional<NameRecord>> RecordStore::FindName(const Path& path) {
  return Find(catalog_, NameRecord{.path = path});
}

Result<std::vector<NameRecord>> RecordStore::Children(const Path& parent) {
  return List<NameRecord>(catalog_, codec::ChildrenPrefix(parent));
}

Result<std::optional<TableRecord>> RecordStore::FindTable(TableId table) {
  return Find(catalog_, TableRecord{.id = table});
}

Result<std::vector<TableRecord>> RecordStore::Tables() {
  return List<TableRecord>(catalog_, codec::kTablesPrefix);
}

Result<std::optional<TabletRecord>> RecordStore::FindTablet(TableId table, TabletId tablet) {
  return Find(catalog_, TabletRecord{.table = table, .id = tablet});
}

Result<std::vector<TabletRecord>> RecordStore::Tablets(TableId table) {
  STELE_ASSIGN_OR_RETURN(auto tablets, List<TabletRecord>(catalog_, codec::TabletsPrefix(table)));
  SortByRows(tablets);
  return tablets;
}

Result<std::optional<LogRecord>> RecordStore::FindLog(LogId log) {
  return Find(catalog_, LogRecord{.id = log});
}

Result<std::vector<LogRecord>> RecordStore::Logs() {
  return List<LogRecord>(catalog_, codec::kLogsPrefix);
}

Result<std::optional<SettingRecord>> RecordStore::FindSetting(const std::string& key) {
  return Find(catalog_, SettingRecord{.key = key});
}

Result<SettingMap> RecordStore::AllSettings() {
  STELE_ASSIGN_OR_RETURN(const auto entries, catalog_.List(codec::kSettingsPrefix));
  SettingMap settings;
  for (const CatalogEntry& entry : entries) STELE_RETURN_IF_ERROR(codec::Decode(entry, settings));
  return settings;
}

Result<std::optional<ImportRecord>> RecordStore::FindImport(ImportId import) {
  return Find(catalog_, ImportRecord{.id = import});
}

Result<std::vector<ImportRecord>> RecordStore::Imports() {
  return List<ImportRecord>(catalog_, codec::kImportsPrefix);
}

Result<std::vector<ManifestFile>> RecordStore::Manifest(const ImportRecord& import) {
  STELE_ASSIGN_OR_RETURN(auto parts,
                         List<ManifestPart>(catalog_, codec::ManifestPrefix(import.id)));
  std::vector<ManifestFile> files;
  uint64_t next = import.first_part;
  for (ManifestPart& part : parts) {
    if (part.number != next || next == import.end_part) continue;
    std::ranges::move(part.files, std::back_inserter(files));
    ++next;
  }
  if (next == import.end_part) return files;
  STELE_ASSIGN_OR_RETURN(const std::optional<ImportRecord> now, FindImport(import.id));
  if (!now || !now->is_pending()) return Fail(Code::kConflict, "import {} is complete", import.id);
  return Corruption("the catalog has lost part {} of the manifest of import {}", next, import.id);
}

Result<std::optional<SnapshotRecord>> RecordStore::FindSnapshot(SnapshotId snapshot) {
  return Find(catalog_, SnapshotRecord{.info = {.id = snapshot}});
}

Result<std::vector<SnapshotRecord>> RecordStore::Snapshots() {
  return List<SnapshotRecord>(catalog_, codec::kSnapshotsPrefix);
}

Result<std::optional<SnapshotName>> RecordStore::FindSnapshotName(const Path& path) {
  return Find(catalog_, SnapshotName{.path = path});
}

Result<std::vector<SnapshotName>> RecordStore::SnapshotNames(const Path& parent) {
  return List<SnapshotName>(catalog_, codec::SnapshotNamesPrefix(parent));
}

Result<std::optional<ImagePage>> RecordStore::FindImagePage(SnapshotId snapshot, uint64_t number) {
  return Find(catalog_, ImagePage{.snapshot = snapshot, .number = number});
}

Result<CatalogSnapshot> RecordStore::Snapshot() {
  STELE_ASSIGN_OR_RETURN(const std::vector<CatalogEntry> entries, catalog_.List(""));
  if (entries.empty()) return CatalogSnapshot();
  const auto mark = std::ranges::find(entries, codec::kFormatKey, &CatalogEntry::key);
  if (mark == entries.end()) return Corruption("the catalog does not say what format it has");
  STELE_RETURN_IF_ERROR(codec::CheckFormat(*mark));

  CatalogSnapshot snapshot{.initialized = true};
  for (const CatalogEntry& entry : entries) STELE_RETURN_IF_ERROR(AddToSnapshot(entry, snapshot));
  for (auto& table : snapshot.tablets) SortByRows(table.second);
  return snapshot;
}

Result<Revision> RecordStore::Commit(const RecordChange& change) {
  const std::lock_guard lock(commit_mutex_);
  Result<Revision> outcome = catalog_.Commit(change.transaction());
  if (outcome.status().code() != Code::kOutcomeUnknown) return outcome;
  return ReadBack(catalog_, change.transaction(), outcome.status());
}

}  // namespace stele
