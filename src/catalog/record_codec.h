// Records as keys and values. Ids are 16 hexadecimal digits, so that keys sort by them.
//
//   format                    kFormatVersion
//   next-id                   the least id not yet given out
//   names/a/b//c              the namespace or table /a/b/c; a prefix lists one namespace
//   tables/TABLE
//   tablets/TABLE/TABLET
//   logs/LOG
//   imports/IMPORT
//   manifests/IMPORT/PART
//   snapshots/SNAPSHOT
//   snapshot-names/a/b//c     the snapshot /a/b/c
//   images/SNAPSHOT/PAGE
//   settings/KEY              service/settings.h
//   cluster/...               who is in a cluster; cluster/node_record.h has these
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "catalog/import_record.h"
#include "catalog/records.h"
#include "catalog/snapshot_record.h"
#include "model/setting.h"

namespace stele::record_codec {

// Of the whole database: a newer Stele raises it before it stores anything that this one cannot
// read, or would rewrite wrongly. docs/formats.md has the rules.
inline constexpr uint64_t kFormatVersion = 1;

inline constexpr const char* kFormatKey = "format";
inline constexpr const char* kNextIdKey = "next-id";
inline constexpr const char* kNamesPrefix = "names/";
inline constexpr const char* kTablesPrefix = "tables/";
inline constexpr const char* kTabletsPrefix = "tablets/";
inline constexpr const char* kLogsPrefix = "logs/";
inline constexpr const char* kImportsPrefix = "imports/";
inline constexpr const char* kManifestsPrefix = "manifests/";
inline constexpr const char* kSnapshotsPrefix = "snapshots/";
inline constexpr const char* kSnapshotNamesPrefix = "snapshot-names/";
inline constexpr const char* kImagesPrefix = "images/";
inline constexpr const char* kSettingsPrefix = "settings/";
inline constexpr const char* kClusterPrefix = "cluster/";

std::string ChildrenPrefix(const Path& parent);
std::string TabletsPrefix(TableId table);
std::string ManifestPrefix(ImportId import);
std::string SnapshotNamesPrefix(const Path& parent);

std::string Key(const NameRecord& name);
std::string Key(const TableRecord& table);
std::string Key(const TabletRecord& tablet);
std::string Key(const LogRecord& log);
std::string Key(const SettingRecord& setting);
std::string Key(const ImportRecord& import);
std::string Key(const ManifestPart& part);
std::string Key(const SnapshotRecord& snapshot);
std::string Key(const SnapshotName& name);
std::string Key(const ImagePage& page);

std::string Encode(uint64_t number);
std::string Encode(const NameRecord& name);
std::string Encode(const TableRecord& table);
std::string Encode(const TabletRecord& tablet);
std::string Encode(const LogRecord& log);
std::string Encode(const SettingRecord& setting);
std::string Encode(const ImportRecord& import);
std::string Encode(const ManifestPart& part);
std::string Encode(const SnapshotRecord& snapshot);
std::string Encode(const SnapshotName& name);
std::string Encode(const ImagePage& page);

// Takes the entry of kFormatKey.
Status CheckFormat(const CatalogEntry& mark);

// Each fills in a blank record, or returns kCorruption naming the key. A record with anything that
// this Stele does not know, and so would drop if it rewrote it, is kNewerFormat.
Status Decode(const CatalogEntry& entry, uint64_t& number);
Status Decode(const CatalogEntry& entry, NameRecord& name);
Status Decode(const CatalogEntry& entry, TableRecord& table);
Status Decode(const CatalogEntry& entry, TabletRecord& tablet);
Status Decode(const CatalogEntry& entry, LogRecord& log);
Status Decode(const CatalogEntry& entry, SettingRecord& setting);
// Adds the setting, or removes it if the entry has been deleted.
Status Decode(const CatalogEntry& entry, SettingMap& settings);
Status Decode(const CatalogEntry& entry, ImportRecord& import);
Status Decode(const CatalogEntry& entry, ManifestPart& part);
Status Decode(const CatalogEntry& entry, SnapshotRecord& snapshot);
Status Decode(const CatalogEntry& entry, SnapshotName& name);
Status Decode(const CatalogEntry& entry, ImagePage& page);

}  // namespace stele::record_codec
