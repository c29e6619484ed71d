// The exact tests on shapes.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "geometry/bounds.h"
#include "stele/filter.h"

namespace stele::geometry {

// For one thread at a time.
class Predicate {
 public:
  // From a filter of kind kIntersects, kWithin or kWithinMetres, which it does not refer to.
  static Result<std::unique_ptr<Predicate>> Make(const Filter& test);
  virtual ~Predicate() = default;

  // Takes any bytes. It cannot fail, since an index would hide some of the failures.
  virtual bool Passes(std::string_view value) = 0;
  // The bounds of a value that passes meet one of these. They have the same dimensions, and none is
  // empty. There are at most a few, and none if nothing can pass.
  virtual std::span<const Bounds> windows() const = 0;
  // If this holds of two shapes, it does not matter which is tested for intersecting the other.
  // An invalid polygon is mended to be the region, and that may round its corners.
  virtual bool IsValid() = 0;
};

}  // namespace stele::geometry
