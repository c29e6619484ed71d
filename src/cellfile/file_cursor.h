#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "cellfile/block_walker.h"
#include "model/piece.h"

namespace stele {

// What a point read is after.
struct RowProbe {
  std::string_view row;
  uint64_t hash = 0;
  // If any, the read wants only the families and columns with these hashes (cellfile/bloom.h).
  std::span<const uint64_t> column_hashes;
};

// A position among a file's rows, for one thread. The row's key and first piece last until it
// moves. After an error, it must be attached again.
class FileCursor final : public PieceSource {
 public:
  FileCursor() = default;
  FileCursor(const FileCursor&) = delete;
  FileCursor& operator=(const FileCursor&) = delete;
  ~FileCursor() = default;

  // The file must stay open until Detach or destruction.
  void Attach(const CellFile& file, FileReadOptions options);
  void Detach();
  void set_may_block(bool may_block) { loader_.set_may_block(may_block); }

  // To that row, if the file has it.
  Status Find(const RowProbe& probe);
  // As BlockWalker::ExpectEnd.
  void ExpectEnd(std::string_view end) { rows_.ExpectEnd(end); }
  // To the first row at or above `row`.
  Status Seek(std::string_view row);
  // To the last row below `row`; if that is empty, to the last of all.
  Status SeekBefore(std::string_view row);
  // To the row with that number, counting from 0. It may follow kWouldBlock.
  Status GoTo(uint64_t number);
  // The rows from `start` up to `end`, and those that share their blocks. It reads no data block,
  // and leaves the cursor at no row.
  Result<RowNumbers> NumbersAround(std::string_view start, std::string_view end);
  // REQUIRES: valid().
  Status Next();
  Status Previous();

  bool valid() const { return valid_; }
  std::string_view key() const { return key_; }
  std::string_view first_piece() const { return first_piece_; }
  // Holds the key and the first piece.
  const BlockRef& block() const { return rows_.block_ref(); }

  Result<std::string_view> PieceBefore(const ColumnKey& column) override;
  Result<std::string_view> NextPiece() override;

 private:
  void Land(uint32_t index);
  // To item `index` of this block, or if there is none, the first of the next.
  Status LandOrAdvance(uint32_t index);
  // To the start of the row of the item before `index`.
  Status LandBefore(uint32_t index);
  Result<std::string_view> LoadLaterPiece();

  BlockLoader loader_;
  BlockWalker rows_{loader_};
  uint32_t index_ = 0;
  bool valid_ = false;
  std::string_view key_;
  std::string_view first_piece_;

  BlockWalker pieces_{loader_};  // Moves within a wide row.
  bool at_later_piece_ = false;
  bool at_last_piece_ = false;  // And that is loaded, and ends the row.
  BlockRef previous_piece_;
};

// About how many of the file's bytes lie before `row`, and the row at about that many bytes.
Result<uint64_t> OffsetOfRow(const CellFile& file, std::string_view row);
Result<std::string> RowAtOffset(const CellFile& file, uint64_t offset);
// Loads the blocks of `rows` into the cache as favoured, for as long as it has room.
Status WarmCache(const CellFile& file, const KeyRange& rows, const BlockCache& cache);

}  // namespace stele
