// The rows of several memtables and files, in one order.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cellfile/file_cursor.h"
#include "tablet/version.h"

namespace stele {

// An empty end is no bound.
inline std::string_view LesserEnd(std::string_view a, std::string_view b) {
  return b.empty() || (!a.empty() && a < b) ? a : b;
}

// For one thread. What it is given must outlast it. After an error, drop it.
class RowMerger {
 public:
  // `range_deletes` may be null.
  RowMerger(const RangeDeletes* range_deletes, bool reversed, size_t most_sources);

  // These come before the first Seek.
  void Add(const Memtable& memtable, Sequence sequence);
  void Add(const TabletFile& file, FileReadOptions options);
  void set_may_block(bool may_block);

  // To the first row of the range, in the merger's direction. The bounds must outlast its rows, and
  // an empty `end` is none.
  Status Seek(std::string_view start, std::string_view end);
  // REQUIRES: valid().
  Status Next();

  bool valid() const { return !live_.empty(); }
  // These last until the merger moves. There may be no parts.
  std::string_view key() const { return key_; }
  const RowParts& parts() const { return parts_; }
  // If the row has one part, the block that holds it and the key; null if a memtable does.
  const BlockRef* block() const { return sole_block_; }

 private:
  struct Source {
    std::string_view key;
    // Where its rows stop: the end, or going backward the start. Empty if they need no check.
    std::string_view limit;
    const TabletFile* file = nullptr;
    FileCursor cursor;
    const Memtable* memtable = nullptr;
    const Memtable::Node* node = nullptr;
    Sequence sequence = 0;  // It shows no later write.
  };

  // These return whether the source is at a row in its range.
  Result<bool> SeekIn(Source& source, std::string_view start, std::string_view end);
  Result<bool> Step(Source& source);
  bool Landed(Source& source) const;

  void Insert(Source* source);
  void Collect();

  const RangeDeletes* const range_deletes_;
  const bool reversed_;
  const std::unique_ptr<Source[]> sources_;
  size_t source_count_ = 0;
  bool may_block_ = true;
  std::string_view start_;
  std::string_view end_;
  std::vector<Source*> live_;  // The current row's sources are last.
  size_t at_row_ = 0;          // How many those are.
  std::string_view key_;
  const BlockRef* sole_block_ = nullptr;
  const RangeDeletes::Fragment* deleted_ = nullptr;
  RowParts parts_;
};

}  // namespace stele
