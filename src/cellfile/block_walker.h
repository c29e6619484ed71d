// Finding a file's blocks, and getting them from the cache or the store.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "cellfile/cell_file.h"
#include "cellfile/read_window.h"
#include "stele/explanation.h"

namespace stele {

struct FileReadOptions {
  bool may_block = true;                     // If not, a miss may be kWouldBlock.
  CachePolicy cache = CachePolicy::kNormal;  // For data blocks.
  // How much of the file the reader expects to want from its first miss onward.
  uint32_t expected_bytes = 0;
  StoreReads* tally = nullptr;  // If given, its reads are added.
  // If given, they read on while a long forward pass works through what it has.
  Executor* helpers = nullptr;
};

// The item of a partition's index in whose block a row starts. Quickest if that is near `guess`.
uint32_t ItemOfRow(const Block& index, uint64_t row, uint32_t guess);

// Reads blocks that missed the cache, and reads ahead once they come in sequence.
class BlockLoader {
 public:
  void Attach(const CellFile& file, FileReadOptions options);
  void set_may_block(bool may_block) { options_.may_block = may_block; }
  const CellFile& file() const { return *file_; }
  // Frees the buffer if it is big.
  void Trim() {
    window_.Trim();
    ticket_.reset();
  }

  Result<BlockRef> LoadPartition(Extent extent, CacheSlot& slot);
  // `last_wanted` is the offset where the reader will stop, if it knows that.
  Result<BlockRef> LoadData(Extent extent, CacheSlot& slot, const BlockRef& partition,
                            std::optional<uint64_t> last_wanted);

 private:
  // How far to read past a block that is not at hand.
  uint64_t AheadFor(bool in_sequence, bool knows_end) const;
  // As much of that as it has room for while so many others read ahead.
  uint64_t Affordable(uint64_t ahead_bytes);
  // Reads `before` and `after` bytes around `extent` as well, unless it has it already.
  Result<Sealed> Fetch(Extent extent, uint64_t before, uint64_t after);
  // Where the kernel reads ahead, they would add only the cost of waking them.
  bool HasHelpers() const {
    return options_.helpers != nullptr && file_->helper_reads_ != nullptr &&
           !file_->object_->is_read_ahead();
  }
  // Has a helper read up to `bytes` past the window, but not past `last_wanted`.
  void ReadOn(uint64_t bytes, uint64_t last_wanted);
  Status Malformed(Extent extent) const;

  const CellFile* file_ = nullptr;
  FileReadOptions options_;
  ReadWindow window_;
  Extent previous_;
  uint64_t ahead_bytes_ = 0;
  BlockCache::ReadAheadTicket ticket_;
};

// A position among a file's data blocks. After an error, only Locate and Last may be called.
class BlockWalker {
 public:
  // A place in the file. With no column, the start of the row.
  struct Target {
    std::string_view row;
    std::optional<ColumnKey> column;
    bool inclusive = true;
  };

  explicit BlockWalker(BlockLoader& loader) : loader_(loader) {}

  // Goes to the last block that starts before `target` (or at it, if inclusive), or else the
  // first. The two halves let a point read consult the filter between them.
  Status Locate(const Target& target);
  Status LocatePartition(const Target& target);
  void LocateBlock(const Target& target);
  Status Last();
  // To the block in which the row with that number starts. Quickest if that is the present one.
  Status LocateRow(uint64_t number);
  // The last block that starts at or before that offset.
  Status LocateOffset(uint64_t offset);
  // To where another walker of the same file is.
  void MoveTo(const BlockWalker& other);
  // These return false, and stay, at the file's edge.
  Result<bool> Next();
  Result<bool> Previous();

  std::string_view filter() const { return filter_; }
  std::string_view index_key() const { return index_.key(block_number_); }
  IndexEntry index_entry() const { return IndexEntry::Decode(index_.body(block_number_)); }
  // Whether the cache has the data block.
  bool IsCached() const { return partition_->children()[block_number_].Peek() != nullptr; }
  // Whether the summary repeats the index item, as it does a partition's first.
  bool AgreesWithSummary() const;

  // Says that it will move forward, and only through rows below `end`, which must stay alive.
  // Reading ahead then takes one read for a short range, and stops with it. Empty says nothing.
  void ExpectEnd(std::string_view end) { expected_end_ = end; }
  // Gets the data block at this position.
  Status Load();
  // Asks the processor for the next one's directory.
  void PrefetchNext() const;
  const Block& block() const { return block_; }
  const BlockRef& block_ref() const { return block_ref_; }

  // Lets go of the cache's memory.
  void Release();

 private:
  uint64_t position() const { return uint64_t{partition_number_} << 32 | block_number_; }
  bool IsLoaded() const { return block_ref_ && loaded_ == position(); }
  Status EnterPartition(uint32_t number);
  std::optional<uint64_t> LastWanted() const;

  BlockLoader& loader_;
  std::string_view expected_end_;
  BlockRef partition_;
  uint32_t partition_number_ = 0;
  std::string_view filter_;
  Block index_;
  uint32_t block_number_ = 0;
  BlockRef block_ref_;
  uint64_t loaded_ = 0;  // The position of block_ref_.
  Block block_;
};

}  // namespace stele
