// Pairing the rows of two tables by their shapes.
#pragma once

#include <cstdint>
#include <functional>

#include "stele/table.h"

namespace stele {

struct JoinSide {
  Table table;
  Columns shapes;
  // Which rows take part, and what is shown of them.
  ScanSpec read;
};

// As the filters of those names, with the left shape as the value.
enum class JoinOn : uint8_t { kIntersects = 0, kWithin = 1 };

// The rows last for the call. An error ends the join, which returns it.
using JoinVisitor = std::function<Status(const Row& left, const Row& right)>;

// Visits, once and on this thread, each pair of rows in which some left shape stands so to some
// right one: in the order of the left rows, and for each of those, of the right ones. It scans the
// left table, and looks its shapes up in the right one, which should have a spatial index.
Status Join(const JoinSide& left, const JoinSide& right, JoinOn on, const JoinVisitor& visit);

}  // namespace stele
