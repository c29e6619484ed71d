#pragma once

#include "tablet/rewriter.h"
#include "tablet/version.h"

namespace stele {

// Keeps a row that is written often quick to read, by merging its newest layers whenever several
// of like size have piled up. A byte is thus copied a logarithmic number of times. For one thread.
class MemtableMerger {
 public:
  // To be called by the memtable's writer, after each write to the row.
  void Tidy(Memtable& memtable, Memtable::Node& row, const VersionSlot& tablet, int64_t now_nanos) {
    if (row.depth() >= kLayersToMerge) Merge(memtable, row, tablet, now_nanos);
  }

 private:
  static constexpr size_t kLayersToMerge = 5;

  void Merge(Memtable& memtable, Memtable::Node& row, const VersionSlot& tablet, int64_t now_nanos);

  RowParts parts_;
  RowRewriter rewriter_;
  Buffer merged_;
};

}  // namespace stele
