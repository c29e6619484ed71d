// Distances on the WGS 84 ellipsoid. A point's x is its longitude and y its latitude, in degrees.
//
// An edge is straight in those coordinates (RFC 7946), so a shape is the same set here as in the
// plane. The plane is wrapped round the globe: 190 and -170 are one meridian.
#pragma once

#include <vector>

#include "geometry/shape.h"

namespace stele::geometry {

// A shape may run a full turn past the antimeridian. With no limit, no few windows would do.
inline constexpr double kMaxLongitude = 540;

// A shape for which this is false is at no distance from anywhere.
inline bool IsOnGlobe(const Bounds& bounds) {
  return bounds.low[0] >= -kMaxLongitude && bounds.high[0] <= kMaxLongitude &&
         bounds.low[1] >= -90 && bounds.high[1] <= 90;
}

// A place to measure from. Thread-safe.
class Place {
 public:
  // Refuses what is not one point, with a longitude from -180 to 180 and a latitude from -90 to 90.
  static Result<Place> Make(const Shape& shape);

  // The length of the shortest geodesic to a point of the shape, to within a millimetre.
  // REQUIRES, for both: it has 2 dimensions, is not empty, and is on the globe.
  double MetresTo(const Shape& shape) const;
  // Whether that is at most `metres`.
  bool Reaches(const Shape& shape, double metres) const;

  // No more than MetresTo any shape in `box`, and at most 0.34% less than to the box itself.
  double LeastMetresTo(const Rectangle& box) const;
  // Every shape that it reaches meets one of these, of which there are at most four.
  std::vector<Bounds> Windows(double metres) const;

 private:
  struct Angle {
    double sin;
    double cos;
  };
  class Search;

  explicit Place(Point point) : point_(point), latitude_(Reduced(point.y)) {}

  static Angle Reduced(double latitude);
  // The angle to the nearest point of `box` on the auxiliary sphere, in radians.
  double ArcTo(const Rectangle& box) const;
  bool IsIn(const Shape& shape) const;

  Point point_;
  Angle latitude_;  // Reduced.
};

}  // namespace stele::geometry
