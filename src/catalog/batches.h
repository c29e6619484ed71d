#pragma once

#include <span>

#include "catalog/record_store.h"

namespace stele {

enum class TabletChange : uint8_t { kPut, kDelete };

// Commits the tablets in order, as many at a time as the catalog takes, and gives each its new
// revision. It stops at the first failure, and the earlier ones stay committed.
Status CommitTablets(RecordStore& records, std::span<TabletRecord> tablets, TabletChange change);
// The same for some that do not lie together.
Status CommitTablets(RecordStore& records, std::span<TabletRecord* const> tablets,
                     TabletChange change);

}  // namespace stele
