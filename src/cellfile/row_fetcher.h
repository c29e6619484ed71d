// To find a cached row by its number is to wait for memory some eight times, each miss leading to
// the next. Taking many rows through each step together lets those waits overlap.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "cellfile/cell_file.h"
#include "index/entries.h"

namespace stele {

// For one thread, and meant to be reused. It must go before the file that it was last given.
class RowFetcher {
 public:
  // More push each other out of the processor.
  static constexpr size_t kMaxRows = 32;

  struct Found {
    std::string_view key;
    std::string_view first_piece;
  };

  // The first few of those rows, up to one that the cache lacks. It never waits, and they last
  // until the next call.
  std::span<const Found> Fetch(const CellFile& file, std::span<const index::RowNumber> rows);

 private:
  struct Step {
    uint64_t row = 0;
    CacheSlot* slot = nullptr;  // Of its partition, then of its data block.
    Block block;                // The index of that partition, then that data block.
    uint32_t item = 0;
    double share = 0;  // How far into the partition's rows it lies.
  };

  // Holds each step's block in turn, and drops the steps from the first whose block is not cached.
  template <typename Enter>
  void Descend(size_t tail_bytes, const Enter& enter);

  std::vector<Step> steps_;
  std::vector<BlockRef> held_;
  std::vector<Found> found_;
};

}  // namespace stele
