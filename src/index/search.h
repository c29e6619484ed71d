#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "index/entries.h"
#include "index/row_set.h"
#include "index/tree.h"

namespace stele::index {

// A search of one tree, in two steps. The first reads only inner nodes, and tells what the second
// would cost. For one thread.
class Search {
 public:
  // Both must outlast it. It takes no notice of the probes of other indexes.
  Search(Tree& tree, std::span<const Probe> probes) : tree_(&tree), probes_(probes) {}

  // Each step adds the nodes that it visits to `nodes`.
  Status FindLeaves(uint64_t& nodes);
  // About how many entries those leaves hold.
  uint64_t estimate() const;
  // Adds the rows of the entries that some probe asks for.
  Status FindRows(RowSet& rows, uint64_t& nodes);

 private:
  // Leaves that a probe reaches into.
  struct Stretch {
    uint32_t first;
    uint32_t end;
    const Probe* probe;
  };

  Tree* tree_;
  std::span<const Probe> probes_;
  std::vector<Stretch> stretches_;
};

}  // namespace stele::index
