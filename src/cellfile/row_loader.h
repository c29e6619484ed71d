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
  // All must outlast it. Unless it `wants_all`, it starts with one part, so that a query with
  // a limit reads little that it does not need.
  RowLoader(const CellFile& file, const index::RowSet& rows, bool wants_all, CachePolicy policy,
            ReadMeans& means)
      : file_(file),
        rows_(rows),
        policy_(policy),
        means_(means),
        parts_(wants_all ? ReadMeans::kReadsAtOnce : 1) {}

  // Whether the cache would keep them. If not, a cursor's own reading ahead is all there is.
  bool CanLoad() const { return MostParts() > 0; }
  // Loads the first of them that are `within`, or the last: twice as many parts as the time before,
  // up to a point. It loads no row twice, so one that the cache has given up is left to the cursor.
  // REQUIRES: CanLoad().
  Status LoadSome(RowNumbers within, bool reversed);

 private:
  // A part is some rows of one partition, and one thread's work.
  size_t MostParts() const;
  RowNumbers PartFrom(index::RowNumber row, RowNumbers within, bool reversed) const;
  Status LoadPart(RowNumbers within, StoreReads& tally) const;

  const CellFile& file_;
  const index::RowSet& rows_;
  const CachePolicy policy_;
  ReadMeans& means_;
  size_t parts_;       // To load next time.
  RowNumbers loaded_;  // Last time.
};

}  // namespace stele
