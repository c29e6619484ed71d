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
  // All must outlast it. Unless it `wants_all`, it starts with one partition, so that a query with
  // a limit reads little that it does not need.
  RowLoader(const CellFile& file, const index::RowSet& rows, bool wants_all, CachePolicy policy,
            ReadMeans& means)
      : file_(file),
        rows_(rows),
        policy_(policy),
        means_(means),
        partitions_(wants_all ? ReadMeans::kReadsAtOnce : 1) {}

  // Whether the cache would keep them. If not, a cursor's own reading ahead is all there is.
  bool CanLoad() const { return MostPartitions() > 0; }
  // Loads the first of them that are `within`, or the last: those of twice as many partitions as
  // the time before, up to a point. REQUIRES: CanLoad().
  Status LoadSome(RowNumbers within, bool reversed);

 private:
  size_t MostPartitions() const;
  Status LoadPartition(RowNumbers within, StoreReads& tally) const;

  const CellFile& file_;
  const index::RowSet& rows_;
  const CachePolicy policy_;
  ReadMeans& means_;
  size_t partitions_;  // To load next time.
};

}  // namespace stele
