#pragma once

#include <cstdint>

#include "cellfile/file_cursor.h"
#include "cellfile/read_means.h"
#include "index/row_set.h"

namespace stele {

// Brings the blocks of the rows that an index has found into the cache, before a cursor wants them.
// Those rows lie all over the file, and a cursor would wait for each in turn. For one thread.
class RowLoader {
 public:
  // All must outlast it.
  RowLoader(const CellFile& file, const index::RowSet& rows, CachePolicy policy, ReadMeans& means)
      : file_(file), rows_(rows), policy_(policy), means_(means) {}

  // Whether the cache would keep them. If not, a cursor's own reading ahead is all there is.
  bool CanLoad() const { return MostPartitions() > 0; }
  // Loads the first of them that are `within`, or the last: twice as many as the time before, so
  // that a query with a limit reads little that it does not need. REQUIRES: CanLoad().
  Status LoadSome(RowNumbers within, bool reversed);

 private:
  size_t MostPartitions() const;
  Status LoadPartition(RowNumbers within, StoreReads& tally) const;

  const CellFile& file_;
  const index::RowSet& rows_;
  const CachePolicy policy_;
  ReadMeans& means_;
  size_t partitions_ = 1;  // To load next time.
};

}  // namespace stele
