#pragma once

#include <memory>
#include <string>
#include <vector>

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
    // If there is one, it has all the entries, in `runs`. They may take `memory_bytes` at a time.
    Spill* spill = nullptr;
    std::span<const Spill::Run> runs;
    size_t memory_bytes = 0;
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

// Each is in a file of its own.
std::unique_ptr<TreeBuilder> NewKeyTreeBuilder(Kind kind);
std::unique_ptr<TreeBuilder> NewBoxTreeBuilder(uint32_t dimensions);

}  // namespace stele::index
