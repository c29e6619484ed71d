// Brings what point reads will soon want from the block cache into the processor's.
//
// A read of a cached row spends most of its time waiting for memory, since each step tells where
// the next must look: partition, filter, index, block, row. Taking every step for many rows before
// the next step makes those waits overlap.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cellfile/cell_file.h"

namespace stele {

// Never waits, reads no file, and leaves the block cache as it was. For one thread; reusable.
class RowPrefetcher {
 public:
  // The file and the row must last until Run has returned. `hash` is Hash(row).
  void Add(const CellFile& file, std::string_view row, uint64_t hash);
  // Returns in how many of the files a cached block has the row, and forgets what was added.
  size_t Run();

 private:
  struct Lookup {
    std::string_view row;
    uint64_t hash = 0;
    // The level that it has reached, and the slots of the level below.
    BlockRef held;
    Block items;
    CacheSlot* slots = nullptr;
    std::string_view filter;
    // The items among which its search still is.
    uint32_t first = 0;
    uint32_t count = 0;
  };

  // Makes `first` the last item that starts at or before the row, or else 0.
  void Search();
  // Moves `held` down to that item's block, and drops the lookups for which it is not cached.
  void Descend(size_t tail_bytes);

  std::vector<Lookup> lookups_;
};

}  // namespace stele
