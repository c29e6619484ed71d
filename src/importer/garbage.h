// What rules of retention discard.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "stele/row.h"
#include "stele/schema.h"

namespace stele::importer {

// Whether `rule` discards any version that `other` keeps.
bool DiscardsMore(const Retention& rule, const Retention& other);

// Follows cells in a source's order, and judges each by its family's rule at one moment.
class GarbageJudge {
 public:
  // `schema` outlives it. The cells' timestamps are in `unit`, and `time` is since 1970.
  GarbageJudge(const TableSchema& schema, TimeUnit unit, std::chrono::milliseconds time);

  // Takes each cell once. One of an unknown family is kept.
  bool Discards(std::string_view row, const Cell& cell);

  // Of the last cell: its family or null, and how many versions of its column are newer.
  const Family* family() const { return family_; }
  int64_t rank() const { return rank_; }

 private:
  const TableSchema& schema_;
  const int64_t ticks_per_milli_;
  const std::chrono::milliseconds time_;
  const Family* family_ = nullptr;
  std::string row_;
  std::string qualifier_;
  int64_t rank_ = 0;
};

}  // namespace stele::importer
