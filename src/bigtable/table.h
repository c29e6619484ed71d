// The table that a call for data names.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "service/backing.h"
#include "stele/scan_spec.h"

namespace stele::bigtable {

struct Table {
  std::shared_ptr<const TableCard> card;

  // The unit in which to read and write it, if not its own: a finer one shows as microseconds.
  std::optional<TimeUnit> unit() const {
    if (card->schema.unit == TimeUnit::kNanoseconds) return TimeUnit::kMicroseconds;
    return std::nullopt;
  }
  // Its granularity: how many of Bigtable's microseconds make one tick of that unit.
  int64_t micros_per_tick() const {
    return card->schema.unit == TimeUnit::kMilliseconds ? 1000 : 1;
  }
};

// By its full name. In a cluster the answer may be a moment old, unless `afresh`, which is
// kWouldBlock unless `may_block`. So before a call is refused because a table or a family is
// missing, or a family is of the wrong kind, look again afresh.
Result<Table> FindTable(const Backing& backing, std::string_view name, bool may_block, bool afresh);

// kNotFound, in Bigtable's words.
Status NoSuchFamily(const Table& table, std::string_view family);

// A read of the table through a serialized RowFilter.
struct FilteredRead {
  ScanSpec spec;              // Has no ranges or limits.
  bool wraps_values = false;  // See bigtablefilter/plan.h.
};
// Unless `may_block`, a filter that may take long to plan is kWouldBlock.
Result<FilteredRead> PlanRead(const Table& table, std::string_view filter, bool may_block);

}  // namespace stele::bigtable
