// What the catalog says of an import (service/import_service.h).
//
//   open --> committed --> complete --> ended
//     `-----------------------------------^
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "catalog/records.h"

namespace stele {

enum class ImportState : uint8_t {
  kOpen = 0,
  kCommitted = 1,  // Its record then stays as it is, so revisions give the order of commits.
  kComplete = 2,   // Every tablet has its files, or the table is gone.
  kEnded = 3,      // The record goes with the last part of its manifest.
};

struct ImportRecord {
  ImportId id = 0;
  ImportState state = ImportState::kOpen;
  std::string description;
  uint64_t changes = 0;  // Makes each version differ, so that a commit can be read back.
  uint64_t parts = 0;    // No part of a manifest has this number or a higher one.

  // The rest is set by the commit.
  uint64_t first_part = 0;
  uint64_t end_part = 0;
  TableId table = 0;
  KeyRange rows;  // From the first row of its files to the last.
  std::string fingerprint;
  int64_t committed_nanos = 0;

  Revision revision = 0;

  bool is_pending() const { return state == ImportState::kCommitted; }
  bool PinsFiles() const { return state == ImportState::kOpen || is_pending(); }
};

struct ManifestFile {
  uint64_t file = 0;
  GroupId group = 0;
  uint64_t bytes = 0;
  KeyRange rows;  // From its first row to its last.
};

// As many of an import's files as fit in a commit.
struct ManifestPart {
  ImportId import = 0;
  uint64_t number = 0;
  std::vector<ManifestFile> files;
  Revision revision = 0;
};

// The start of the names of an import's files.
std::string ImportPrefix(ImportId import);
std::string ImportFileName(ImportId import, uint64_t file);

// The stretches of `rows` that the import reaches and `notes` do not record it for, in order.
std::vector<KeyRange> RowsLacking(const ImportRecord& import, const KeyRange& rows,
                                  std::span<const AttachedImport> notes);
// Sorts the notes, and joins those of one import that touch.
void JoinImportNotes(std::vector<AttachedImport>& notes);

}  // namespace stele
