// Bringing a tablet's record up to date with its table's schema and its node's log.
#pragma once

#include <memory>
#include <span>

#include "catalog/record_store.h"
#include "tablet/layout.h"

namespace stele {

// The layout to open a record with: `latest`, but with the retention that the record still has.
std::shared_ptr<const TableLayout> RecordedLayout(const TabletRecord& record,
                                                  const std::shared_ptr<const TableLayout>& latest);

// A log, and a place in it before which an adopted tablet has no write.
struct LogStart {
  LogId id = 0;
  uint64_t position = 0;
};

// Changes those records that are behind, in the catalog and in `tablets`. After a failure, some may
// have changed in the catalog, and `tablets` is of no use.
// REQUIRES: each tablet is stopped, has flushed all its writes, and, if the schema is new to it,
// served its last read by `now_nanos`.
Status Adopt(RecordStore& records, const TableLayout& layout, LogStart log, int64_t now_nanos,
             std::span<TabletRecord> tablets);

}  // namespace stele
