// Whether a value is a shape, and where it lies. Every write, flush and compaction of a family with
// a spatial index asks that of each value.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "stele/limits.h"
#include "stele/status.h"

namespace stele::geometry {

// A box, edges included. Only the first `dimensions` of `low` and `high` count.
struct Bounds {
  uint32_t dimensions = 2;
  bool empty = true;  // The shape has no point, and `low` and `high` mean nothing.
  std::array<double, kMaxDimensions> low{};
  std::array<double, kMaxDimensions> high{};
};

// These take any bytes, and are thread-safe. A shape's coordinates are finite. What is not a shape
// is kInvalidArgument, with the reason.
Status Measure(std::string_view value, Bounds& bounds);
// Also refuses a shape of other dimensions.
Status MeasureAs(uint32_t dimensions, std::string_view value, Bounds& bounds);

}  // namespace stele::geometry
