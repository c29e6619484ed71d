// Distances from one shape to others.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "geometry/bounds.h"

namespace stele::geometry {

// For one thread at a time.
class Ruler {
 public:
  // As in stele::Nearest. It does not refer to `shape`, which cannot be empty.
  static Result<std::unique_ptr<Ruler>> Make(std::string_view shape, bool in_metres);
  virtual ~Ruler() = default;

  virtual uint32_t dimensions() const = 0;
  // Takes any bytes. Nothing for an empty shape, one of other dimensions, or what is no shape.
  // Never NaN, and always the same for the same value.
  virtual std::optional<double> DistanceTo(std::string_view value) = 0;
  // No shape inside `bounds` gets less from DistanceTo, rounding included. Never NaN, though an
  // edge may be infinite. REQUIRES: it is not empty, and has these dimensions.
  virtual double LeastDistanceTo(const Bounds& bounds) const = 0;
};

}  // namespace stele::geometry
