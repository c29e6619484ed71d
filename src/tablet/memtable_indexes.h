// The value and spatial indexes of a memtable. A write only adds itself to a list. The first query
// that comes after it packs it into a small tree, like a file's, and trees of like size are packed
// again as one. So writes that nobody searches for are indexed once, by their flush.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "index/tree.h"
#include "tablet/memtable.h"

namespace stele {

// Thread-safe.
class MemtableIndexes {
 public:
  // Both outlive it and its trees. The memtable lists its writes, if it is ever searched.
  MemtableIndexes(const Memtable& rows, MemtableMeter& meter) : rows_(rows), meter_(meter) {}

  // They cover every write so far, and their rows are the numbers of writes. Any thread may read
  // them.
  Result<std::vector<std::shared_ptr<index::Tree>>> TreesOf(const index::Name& name,
                                                            bool may_block);

 private:
  // The writes from the previous stretch's end up to `end`.
  struct Stretch {
    uint32_t end = 0;
    size_t bytes = 0;
    std::shared_ptr<index::Tree> tree;
  };

  Status CoverMore(const index::Name& name, uint32_t count, bool may_block,
                   std::vector<Stretch>& stretches);

  const Memtable& rows_;
  MemtableMeter& meter_;
  std::mutex mutex_;
  std::map<index::Name, std::vector<Stretch>> indexes_;
};

}  // namespace stele
