// The client's side of an import, in the plainest way.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/errors.h"
#include "cellfile/writer.h"
#include "service/import_service.h"
#include "service/service.h"

namespace stele::test {

struct CellToImport {
  std::string family;
  std::string qualifier;
  Timestamp timestamp = 0;
  std::string value;
  EntryKind kind = EntryKind::kPut;
  int64_t until = kMaxTimestamp;
};

struct RowToImport {
  std::vector<CellToImport> cells;  // One to a version, and one to a counter.
  bool replaces = false;
};
using RowsToImport = std::map<std::string, RowToImport>;

inline std::vector<Entry> EntriesOf(const RowToImport& row, const TableSchema& schema,
                                    const AccessGroup& group) {
  std::vector<Entry> entries;
  if (row.replaces) {
    entries.push_back(
        {.timestamp = kMaxTimestamp, .until = kMinTimestamp, .kind = EntryKind::kDelete});
  }
  for (const CellToImport& cell : row.cells) {
    const Family& family = *schema.FindFamily(cell.family);
    if (family.group != group.name) continue;
    entries.push_back({{family.id, cell.qualifier},
                       cell.timestamp,
                       row.replaces ? 1U : 0U,
                       cell.until,
                       cell.value,
                       cell.kind,
                       family.order == VersionOrder::kOldestFirst});
  }
  std::ranges::sort(entries, [](const Entry& a, const Entry& b) { return a.Precedes(b); });
  return entries;
}

// The bytes of a cell file with the group's share of the rows. Empty if it has none.
inline std::string CellFileOf(const RowsToImport& rows, const TableSchema& schema,
                              const AccessGroup& group, bool with_trees = false) {
  struct ToString final : ObjectWriter {
    explicit ToString(std::string& bytes) : out(bytes) {}
    Status Append(std::string_view bytes) override {
      out += bytes;
      return {};
    }
    Status Finish() override { return {}; }
    std::string& out;
  };
  std::string bytes;
  index::BuildTerms indexes;
  if (with_trees) indexes.names = index::NamesIn(schema, group);
  CellFileWriter file(std::make_unique<ToString>(bytes), group, nullptr, std::move(indexes));
  bool any = false;
  for (const auto& [key, row] : rows) {
    Buffer pieces;
    PieceWriter piece;
    piece.Start(pieces);
    for (const Entry& entry : EntriesOf(row, schema, group)) {
      if (!piece.empty() && piece.IsFull(group.block_bytes)) {
        file.Add(key, piece.Finish(true)).OrThrow();
      }
      piece.Add(entry);
      any = true;
    }
    if (!piece.empty()) file.Add(key, piece.Finish(false)).OrThrow();
  }
  if (any) file.Finish().OrThrow();
  return bytes;
}

// An import whose files are uploaded.
struct Uploaded {
  ImportId id = 0;
  ImportManifest manifest;
};

// Each file goes in two parts.
inline Result<Uploaded> UploadRows(AdminService& admin, std::string_view table,
                                   const RowsToImport& rows, size_t rows_per_file = SIZE_MAX,
                                   bool with_trees = false) {
  Uploaded import;
  ImportManifest& manifest = import.manifest;
  STELE_ASSIGN_OR_RETURN(manifest.table, admin.FindTable(table));
  STELE_ASSIGN_OR_RETURN(manifest.schema, admin.GetSchema(manifest.table));
  STELE_ASSIGN_OR_RETURN(import.id, admin.imports()->Begin("a test"));
  for (auto next = rows.begin(); next != rows.end();) {
    RowsToImport some;
    while (next != rows.end() && some.size() < rows_per_file) some.insert(*next++);
    for (const AccessGroup& group : manifest.schema.groups) {
      const std::string bytes = CellFileOf(some, manifest.schema, group, with_trees);
      if (bytes.empty()) continue;
      const uint64_t file = manifest.files.size() + 1;
      const std::string_view all = bytes;
      const size_t half = all.size() / 2;
      STELE_RETURN_IF_ERROR(admin.imports()->Upload({import.id, file, 0, all.substr(0, half)}));
      STELE_RETURN_IF_ERROR(
          admin.imports()->Upload({import.id, file, half, all.substr(half), true}));
      manifest.files.push_back({file, group.id, all.size(), {}});
    }
  }
  return import;
}

inline Status Finish(ImportService& imports, const Uploaded& import) {
  STELE_RETURN_IF_ERROR(imports.Commit(import.id, import.manifest));
  STELE_RETURN_IF_ERROR(imports.Await(import.id));
  return imports.End(import.id);
}

inline Status ImportRows(AdminService& admin, std::string_view table, const RowsToImport& rows,
                         size_t rows_per_file = SIZE_MAX) {
  STELE_ASSIGN_OR_RETURN(const Uploaded import, UploadRows(admin, table, rows, rows_per_file));
  return Finish(*admin.imports(), import);
}

}  // namespace stele::test
