#include "tablet/intent_file.h"

#include "base/errors.h"
#include "cellfile/file_cursor.h"
#include "cellfile/writer.h"
#include "tablet/file_builder.h"

namespace stele {
namespace {

// Returns whether anything is left of the note.
bool Narrow(TxnNote& note, const KeyRange& rows) {
  if (note.kind == TxnNote::Kind::kCommit) return rows.Contains(note.txn.primary.row);
  std::erase_if(note.rows, [&rows](const auto& entry) { return !rows.Contains(entry.row); });
  return !note.rows.empty();
}

Status LoadFile(const TabletFile& file, int64_t now_nanos, IntentTable& intents) {
  STELE_RETURN_IF_ERROR(file.cells->damage());
  FileCursor cursor;
  cursor.Attach(*file.cells, {.cache = CachePolicy::kNever});
  STELE_RETURN_IF_ERROR(cursor.Seek({}));
  for (Buffer narrowed; cursor.valid(); narrowed.Clear()) {
    Entry cell;
    PieceReader(cursor.first_piece()).Next(cell);
    Result<TxnNote> note = TxnNote::Parse(cell.value);
    STELE_RETURN_IF_ERROR(note.status().WithContext(file.cells->name()));
    if (Narrow(*note, file.ref.rows)) {
      note->AppendTo(narrowed);
      STELE_RETURN_IF_ERROR(intents.Begin(narrowed.view(), 0, now_nanos));
    }
    STELE_RETURN_IF_ERROR(cursor.Next());
  }
  return {};
}

}  // namespace

Result<std::optional<TabletFile>> WriteIntentFile(const IntentTable::Notes& notes,
                                                  const TabletVersion& version, TableId table,
                                                  TabletId tablet, FileSet& files) {
  if (notes.empty()) return std::nullopt;
  STELE_ASSIGN_OR_RETURN(FileSet::NewFile file, files.Create(table, tablet));
  CellFileWriter writer(std::move(file.writer), *version.layout->FindGroup(kIntentGroup));
  Buffer bytes;
  PieceWriter piece;
  for (size_t i = 0; i < notes.size(); ++i) {
    bytes.Clear();
    piece.Start(bytes);
    piece.Add({.column = {kIntentFamily}, .value = notes[i]->bytes});
    STELE_RETURN_IF_ERROR(writer.Add(fmt::format("{:08x}", i), piece.Finish(false)));
  }
  STELE_RETURN_IF_ERROR(writer.Finish());
  const FileRef ref{file.name, kIntentGroup, version.rows, writer.bytes(), writer.bytes()};
  STELE_ASSIGN_OR_RETURN(TabletFile written, OpenTabletFile(ref, *version.layout, files));
  STELE_RETURN_IF_ERROR(written.cells->damage());
  return written;
}

Status LoadIntents(const TabletVersion& version, IntentTable& intents) {
  for (const TabletFile& file : version.files) {
    if (file.ref.group != kIntentGroup) continue;
    STELE_RETURN_IF_ERROR(LoadFile(file, version.clock->Now(), intents));
  }
  return {};
}

}  // namespace stele
