#include "cellfile/file_cursor.h"

#include <algorithm>

#include "base/errors.h"
#include "cellfile/bloom.h"
#include "cellfile/preload.h"

namespace stele {
namespace {

// A client can import a file whose rows or index are out of order under sound checksums. So that no
// read of it goes round in circles, each step from block to block must go the right way.
uint64_t OffsetOf(const BlockWalker& walker) { return walker.index_entry().extent.offset; }

Status OutOfOrder(const CellFile& file) { return file.Damaged("its rows are out of order"); }

}  // namespace

void FileCursor::Attach(const CellFile& file, FileReadOptions options) {
  Detach();
  loader_.Attach(file, options);
}

void FileCursor::Detach() {
  valid_ = false;
  rows_.Release();
  pieces_.Release();
  previous_piece_ = {};
  loader_.Trim();
}

void FileCursor::Land(uint32_t index) {
  index_ = index;
  valid_ = true;
  at_later_piece_ = at_last_piece_ = false;
  key_ = rows_.block().key(index);
  first_piece_ = rows_.block().body(index);
}

Status FileCursor::Find(const RowProbe& probe) {
  valid_ = false;
  const BlockWalker::Target target{probe.row};
  STELE_RETURN_IF_ERROR(rows_.LocatePartition(target));
  const auto may_contain = [filter = rows_.filter()](uint64_t hash) {
    return bloom::MayContain(filter, hash);
  };
  if (!may_contain(probe.hash)) return {};
  if (!probe.column_hashes.empty() && loader_.file().properties().bloom == BloomKind::kRowColumn &&
      std::ranges::none_of(probe.column_hashes, may_contain) &&
      !may_contain(bloom::AnyColumnHash(probe.hash))) {
    return {};
  }
  rows_.LocateBlock(target);
  STELE_RETURN_IF_ERROR(rows_.Load());
  const uint32_t index = rows_.block().LowerBound(probe.row);
  if (index < rows_.block().count() && rows_.block().key(index) == probe.row) {
    Land(index);
    PrefetchTail(first_piece_);
  }
  return {};
}

Status FileCursor::LandOrAdvance(uint32_t index) {
  if (index == rows_.block().count()) {
    valid_ = false;
    const uint64_t from = OffsetOf(rows_);
    STELE_ASSIGN_OR_RETURN(const bool moved, rows_.Next());
    if (!moved) return {};
    if (OffsetOf(rows_) <= from) return OutOfOrder(loader_.file());
    STELE_RETURN_IF_ERROR(rows_.Load());
    rows_.PrefetchNext();
    index = 0;
  }
  Land(index);
  // Whether a row needs merging is told by its last bytes.
  if (index + 1 < rows_.block().count()) PrefetchTail(rows_.block().body(index + 1), 1);
  return {};
}

Status FileCursor::Seek(std::string_view row) {
  valid_ = false;
  STELE_RETURN_IF_ERROR(rows_.Locate({row}));
  STELE_RETURN_IF_ERROR(rows_.Load());
  const uint32_t index = rows_.block().LowerBound(row);
  if (index < rows_.block().count()) return LandOrAdvance(index);
  STELE_RETURN_IF_ERROR(LandOrAdvance(index));
  return valid_ && key_ < row ? OutOfOrder(loader_.file()) : Status();
}

Status FileCursor::GoTo(uint64_t number) {
  valid_ = false;
  STELE_RETURN_IF_ERROR(rows_.LocateRow(number));
  STELE_RETURN_IF_ERROR(rows_.Load());
  const uint64_t index = number - rows_.index_entry().row;
  if (index >= rows_.block().count()) {
    return loader_.file().Damaged(fmt::format("it has no row number {}", number));
  }
  Land(static_cast<uint32_t>(index));
  return {};
}

Result<RowNumbers> FileCursor::NumbersAround(std::string_view start, std::string_view end) {
  valid_ = false;
  if (!loader_.file().Overlaps(start, end)) return RowNumbers();
  const FileProperties& properties = loader_.file().properties();
  RowNumbers numbers{0, properties.rows};
  if (start > properties.first_row) {
    STELE_RETURN_IF_ERROR(rows_.Locate({start}));
    numbers.first = rows_.index_entry().row;
  }
  if (!end.empty() && end <= properties.last_row) {
    STELE_RETURN_IF_ERROR(rows_.Locate({.row = end, .inclusive = false}));
    STELE_ASSIGN_OR_RETURN(const bool moved, rows_.Next());
    if (moved) numbers.end = rows_.index_entry().FirstWholeRow();
  }
  return numbers;
}

Status FileCursor::Next() {
  if (piece::Continues(first_piece_)) [[unlikely]] {
    const uint64_t from = OffsetOf(rows_);
    if (at_last_piece_) {
      // That piece starts the block in which the rows go on.
      rows_.MoveTo(pieces_);
      STELE_RETURN_IF_ERROR(LandOrAdvance(1));
    } else {
      STELE_RETURN_IF_ERROR(Seek(KeyRange::After(key_)));
    }
    return valid_ && OffsetOf(rows_) <= from ? OutOfOrder(loader_.file()) : Status();
  }
  return LandOrAdvance(index_ + 1);
}

Status FileCursor::LandBefore(uint32_t index) {
  valid_ = false;
  if (index == 0) {
    const uint64_t from = OffsetOf(rows_);
    STELE_ASSIGN_OR_RETURN(const bool moved, rows_.Previous());
    if (!moved) return {};
    if (OffsetOf(rows_) >= from) return OutOfOrder(loader_.file());
    STELE_RETURN_IF_ERROR(rows_.Load());
    index = rows_.block().count();
  }
  if (index == 1 && rows_.index_entry().column) {
    const uint64_t from = OffsetOf(rows_);
    STELE_RETURN_IF_ERROR(Seek(std::string(rows_.index_key())));
    return valid_ && OffsetOf(rows_) < from ? Status() : OutOfOrder(loader_.file());
  }
  Land(index - 1);
  return {};
}

Status FileCursor::SeekBefore(std::string_view row) {
  valid_ = false;
  STELE_RETURN_IF_ERROR(row.empty() ? rows_.Last()
                                    : rows_.Locate({.row = row, .inclusive = false}));
  STELE_RETURN_IF_ERROR(rows_.Load());
  return LandBefore(row.empty() ? rows_.block().count() : rows_.block().LowerBound(row));
}

Status FileCursor::Previous() { return LandBefore(index_); }

Result<std::string_view> FileCursor::LoadLaterPiece() {
  previous_piece_ = pieces_.block_ref();
  STELE_RETURN_IF_ERROR(pieces_.Load());
  const std::string_view piece = pieces_.block().body(0);
  at_last_piece_ = !piece::Continues(piece);
  return piece;
}

Result<std::string_view> FileCursor::PieceBefore(const ColumnKey& column) {
  at_later_piece_ = at_last_piece_ = false;
  if (column == ColumnKey()) return first_piece_;
  STELE_RETURN_IF_ERROR(pieces_.Locate({.row = key_, .column = column, .inclusive = false}));
  at_later_piece_ = pieces_.index_entry().column && pieces_.index_key() == key_;
  if (!at_later_piece_) return first_piece_;
  return LoadLaterPiece();
}

Result<std::string_view> FileCursor::NextPiece() {
  if (!at_later_piece_) pieces_.MoveTo(rows_);
  at_later_piece_ = true;
  at_last_piece_ = false;
  STELE_ASSIGN_OR_RETURN(const bool moved, pieces_.Next());
  if (!moved || !pieces_.index_entry().column || pieces_.index_key() != key_) {
    return loader_.file().Damaged(fmt::format("row {} breaks off", Quoted(key_)));
  }
  return LoadLaterPiece();
}

Result<uint64_t> OffsetOfRow(const CellFile& file, std::string_view row) {
  if (file.damage().ok() && row > file.properties().last_row) return file.data_bytes();
  BlockLoader loader;
  loader.Attach(file, {});
  BlockWalker walker(loader);
  STELE_RETURN_IF_ERROR(walker.Locate({row}));
  return OffsetOf(walker);
}

Result<std::string> RowAtOffset(const CellFile& file, uint64_t offset) {
  BlockLoader loader;
  loader.Attach(file, {});
  BlockWalker walker(loader);
  STELE_RETURN_IF_ERROR(walker.LocateOffset(offset));
  return std::string(walker.index_key());
}

Status WarmCache(const CellFile& file, const KeyRange& rows, const BlockCache& cache) {
  return Preload(file, rows, CachePolicy::kFavoured,
                 [&cache](size_t bytes) { return cache.HasRoomFor(bytes * 2); });
}

}  // namespace stele
