// A run in a temporary file that has no name.
//
//   run   := (block... | index)...           each sealed, as in a cell file
//   block := record...
//   index := (string last row | varint bytes)...    of the blocks since the previous index
//
// Memory holds only where the indexes are, which is an entry for every 15 MB or so.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bulk/packing_choice.h"
#include "bulk/run.h"
#include "bulk/spill_place.h"
#include "cellfile/format.h"

namespace stele::bulk {

// Written by one thread, and read only after Finish.
class SpilledRun final : public SortedRun {
 public:
  // `place` must outlive it, and has had `spilled_bytes` already.
  static Result<std::unique_ptr<SpilledRun>> Create(const SpillPlace& place,
                                                    uint64_t spilled_bytes);
  SpilledRun(const SpillPlace& place, std::unique_ptr<File> file, bool has_room)
      : place_(place), file_(std::move(file)), has_room_(has_room) {}

  // REQUIRES: records come in order.
  Status Add(const records::Record& record);
  Status Finish();

  uint64_t file_bytes() const { return file_bytes_; }
  // The most memory that a cursor takes.
  uint64_t cursor_bytes() const { return largest_block_bytes_ + place_.block_bytes / 16; }
  Result<std::unique_ptr<RunCursor>> Seek(std::string_view row, Buffer& scratch) const override;

 private:
  class Cursor;

  struct Section {
    std::string last_row;
    Extent index;
  };

  Status EndBlock();
  void EndSection();
  Extent Seal(std::string_view raw);
  Status Flush();
  Status Read(Extent extent, Buffer& scratch, Buffer& raw) const;

  const SpillPlace& place_;
  const std::unique_ptr<File> file_;
  std::vector<Section> sections_;
  uint64_t file_bytes_ = 0;
  uint64_t largest_block_bytes_ = 0;

  // Only while it is written.
  const bool has_room_;
  PackingChoice packing_;
  Buffer block_;
  size_t last_record_ = 0;  // Its offset in block_.
  std::string last_row_;    // Of the blocks in index_.
  Buffer index_;
  size_t indexed_blocks_ = 0;
  Buffer unwritten_;
  uint64_t sent_bytes_ = 0;  // On their way to the device.
};

}  // namespace stele::bulk
