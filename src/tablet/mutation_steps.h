// A mutation's operations, checked against a layout and put in the table's terms.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/operations.h"
#include "model/piece.h"
#include "model/time_scale.h"
#include "tablet/layout.h"

namespace stele {

struct MutationStep {
  OperationKind kind = OperationKind::kPut;  // Never kPutExpiring.
  const FamilyLayout* family = nullptr;      // Null in a delete of the row.
  std::string_view qualifier;
  std::string_view value;
  Timestamp timestamp = 0;
  int64_t number = 0;      // An operand or an amount; in a put, when it expires.
  TimeRange time;          // What a delete removes, which is never empty, or what the step reads.
  int64_t ttl_micros = 0;  // Of an increment or append, if it has its own.
  std::optional<Timestamp> first_timestamp;  // Of one that finds nothing to read.
  bool makes_version = false;                // As in Operation.
  bool takes_first = false;                  // Then `time` is yet to be found.

  bool IsDelete() const { return kind >= OperationKind::kDeleteColumn; }
  bool ReadsColumn() const {
    return kind == OperationKind::kIncrement || kind == OperationKind::kAppend;
  }
  ColumnKey column() const { return {family->id, qualifier}; }
};

struct MutationSteps {
  std::vector<MutationStep> steps;
  bool uses_clock = false;
  TimeScale scale;
  // Nothing but puts, one to a column, in order.
  bool is_sorted_puts = false;

  // Takes any bytes, and refers to them. `now` is the timestamp of operations that have none,
  // but for puts `earliest_put` if that is later. Bytes with no operation are accepted.
  Status Parse(std::string_view operations, const TableLayout& layout, Timestamp now,
               Timestamp earliest_put = kMinTimestamp);
};

}  // namespace stele
