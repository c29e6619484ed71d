// Tests between a shape and a box or a point, which most queries are. They allocate nothing, and
// all but the distances are exact. No shape or bounds here may be empty, and two must agree in
// dimensions.
#pragma once

#include "geometry/shape.h"

namespace stele::geometry {

inline bool Meet(const Bounds& a, const Bounds& b) {
  for (uint32_t axis = 0; axis < a.dimensions; ++axis) {
    if (a.low[axis] > b.high[axis] || b.low[axis] > a.high[axis]) return false;
  }
  return true;
}

inline bool Encloses(const Bounds& outer, const Bounds& inner) {
  for (uint32_t axis = 0; axis < outer.dimensions; ++axis) {
    if (inner.low[axis] < outer.low[axis] || inner.high[axis] > outer.high[axis]) return false;
  }
  return true;
}

// The Euclidean distance between two boxes. Rounding never makes it less for smaller boxes.
double Gap(const Bounds& a, const Bounds& b);

// 1 if `c` is to the left of the line from `a` to `b`, -1 if to the right, and 0 if on it.
int Side(Point a, Point b, Point c);

// Whether it is plainly the same set as its bounds.
bool IsBox(const Shape& shape);

// `box` may have open sides.
bool IntersectsBox(const Shape& shape, const Bounds& box);
bool WithinBox(const Shape& shape, const Bounds& box);

// REQUIRES: the shape has 2 dimensions.
bool Covers(const Shape& shape, Point point);
double Distance(const Shape& shape, Point point);

}  // namespace stele::geometry
