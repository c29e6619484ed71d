// What an import must meet to be committed.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "catalog/import_record.h"
#include "service/import_service.h"
#include "store/store.h"

namespace stele {

struct InspectedFiles {
  std::vector<ManifestFile> files;  // By group, then by row.
  KeyRange rows;
  std::map<GroupId, uint64_t> row_deletes;
};

// Compares the summary of each file with what the manifest says, on up to `width` threads.
Result<InspectedFiles> InspectFiles(Store& store, ImportId import, const ImportManifest& manifest,
                                    size_t width);

// kConflict unless the files mean in a table of `actual` what they do in one of `assumed`.
Status CheckSchemaFits(const TableSchema& assumed, const TableSchema& actual);
// Each group's deletes are dropped when that group is compacted, so each needs its own.
Status CheckRowDeletes(const InspectedFiles& inspected, const TableSchema& assumed,
                       const TableSchema& actual);
// REQUIRES: `tablets` are in the order of their rows.
Status CheckFilesPerTablet(std::span<const ManifestFile> files,
                           std::span<const TabletRecord> tablets);

}  // namespace stele
