#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/executor.h"
#include "index/entries.h"
#include "index/spill.h"
#include "index/tree.h"

namespace stele::index {

// Gathers the entries of one tree, and puts them in its order. For one thread.
class TreeBuilder {
 public:
  struct Packing {
    size_t leaf_bytes;
    const LeafSink& sink;
    Executor* helpers = nullptr;
    // If there is one, it has all the entries, in `runs`.
    Spill* spill = nullptr;
    std::span<const Spill::Run> runs;
  };

  virtual ~TreeBuilder() = default;

  // Returns the memory that the cell's entry takes, or 0 if it has none. REQUIRES: the cell is of
  // the index's family, and rows do not fall.
  virtual size_t Add(const Entry& cell, RowNumber row) = 0;
  // Moves the entries so far to `spill`, in order.
  virtual Status SpillTo(Spill& spill) = 0;
  // Returns the inner nodes.
  virtual Result<std::string> Pack(const Packing& packing) = 0;
};

// Each is in a file of its own. They are made to spill by the time that they hold `memory_bytes`.
std::unique_ptr<TreeBuilder> NewKeyTreeBuilder(Kind kind, size_t memory_bytes);
std::unique_ptr<TreeBuilder> NewBoxTreeBuilder(uint32_t dimensions, size_t memory_bytes);

// An array of this size takes all the room that it may need. That costs nothing until it is used,
// where doubling would copy it, and hold it twice meanwhile.
inline constexpr size_t kBigArrayBytes = size_t{1} << 20;

template <typename Item>
void MakeRoom(std::vector<Item>& items, size_t memory_bytes) {
  if (items.size() == kBigArrayBytes / sizeof(Item)) [[unlikely]] {
    items.reserve((memory_bytes + kBigArrayBytes) / sizeof(Item));
  }
}

}  // namespace stele::index
