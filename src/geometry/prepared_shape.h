// Tests between any two shapes in the plane, by GEOS.
#pragma once

#include <memory>

#include "geometry/shape.h"

namespace stele::geometry {

// A shape that is indexed, to be compared with many values. For one thread at a time.
// REQUIRES: it and the values have 2 dimensions, and are not empty.
class PreparedShape {
 public:
  // Does not refer to `shape`.
  static std::unique_ptr<PreparedShape> Make(const Shape& shape);
  virtual ~PreparedShape() = default;

  // Whether it was taken as it is. Polygons that overlap or cross themselves are mended first.
  virtual bool is_valid() const = 0;
  virtual bool Intersects(const Shape& value) = 0;
  virtual bool Contains(const Shape& value) = 0;
  virtual double DistanceTo(const Shape& value) = 0;
};

}  // namespace stele::geometry
