#include "catalog/import_record.h"

#include <algorithm>
#include <tuple>

#include "base/errors.h"
#include "catalog/record_store.h"

namespace stele {

std::string ImportPrefix(ImportId import) {
  return fmt::format("{}import-{}/", kCellFilePrefix, import);
}

std::string ImportFileName(ImportId import, uint64_t file) {
  return fmt::format("{}{:016x}.cell", ImportPrefix(import), file);
}

std::vector<KeyRange> RowsLacking(const ImportRecord& import, const KeyRange& rows,
                                  std::span<const AttachedImport> notes) {
  std::vector<KeyRange> lacking;
  KeyRange rest = rows;
  const auto add = [&](KeyRange stretch) {
    if (!stretch.Intersect(import.rows).IsEmpty()) lacking.push_back(std::move(stretch));
  };
  for (const AttachedImport& note : notes) {
    if (note.id != import.id) continue;
    if (note.rows.start > rest.start) add({rest.start, note.rows.start});
    if (note.rows.end.empty()) return lacking;
    rest.start = note.rows.end;
  }
  add(std::move(rest));
  return lacking;
}

void JoinImportNotes(std::vector<AttachedImport>& notes) {
  std::ranges::sort(notes, [](const AttachedImport& a, const AttachedImport& b) {
    return std::tie(a.id, a.rows.start) < std::tie(b.id, b.rows.start);
  });
  std::vector<AttachedImport> joined;
  for (AttachedImport& note : notes) {
    if (!joined.empty() && joined.back().id == note.id &&
        joined.back().rows.end == note.rows.start) {
      joined.back().rows.end = std::move(note.rows.end);
    } else {
      joined.push_back(std::move(note));
    }
  }
  notes = std::move(joined);
}

}  // namespace stele
