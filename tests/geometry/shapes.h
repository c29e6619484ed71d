// Random shapes, and GEOS by itself as the judge of them.
#pragma once

#include <fmt/core.h>
#define GEOS_USE_ONLY_R_API
#include <geos_c.h>

#include <memory>
#include <random>
#include <string>

#include "geometry/predicate.h"
#include "geometry/ruler.h"

namespace stele::geometry {

inline Result<std::unique_ptr<Predicate>> MakeTest(Filter::Kind kind, std::string_view shape,
                                                   double metres = 0) {
  return Predicate::Make({.kind = kind, .text = std::string(shape), .number = metres});
}

inline Bounds BoundsOf(std::string_view value) {
  Bounds bounds;
  Measure(value, bounds).OrThrow();
  return bounds;
}

inline GEOSContextHandle_t Geos() {
  static const std::unique_ptr<GEOSContextHandle_HS, void (*)(GEOSContextHandle_t)> context(
      GEOS_init_r(), GEOS_finish_r);
  return context.get();
}

using GeosGeometry = std::shared_ptr<GEOSGeometry>;

inline GeosGeometry FromWkt(const std::string& wkt) {
  return {GEOSGeomFromWKT_r(Geos(), wkt.c_str()),
          [](GEOSGeometry* geometry) { GEOSGeom_destroy_r(Geos(), geometry); }};
}

// WKT on a grid so small that shapes often touch. Some are invalid.
class GridShapes {
 public:
  explicit GridShapes(uint32_t seed) : random_(seed) {}

  std::string Homogeneous() {
    switch (Below(9)) {
      case 0:
        return "POINT" + Path(1);
      case 1:
        return "LINESTRING" + Path(2);
      case 2:
        return "LINESTRING" + Path(4);
      case 3:
        return "POLYGON(" + Rectangle() + ")";
      case 4:
        return "POLYGON(" + Ring(3 + Below(3)) + ")";
      case 5:
        return "POLYGON((0 0,6 0,6 6,0 6,0 0)," + Ring(3) + ")";
      case 6:
        return "MULTIPOINT" + Path(3);
      case 7:
        return "MULTILINESTRING" + Pair(Path(2), Path(2));
      default:
        return "MULTIPOLYGON" + Pair("(" + Ring(3) + ")", "(" + Rectangle() + ")");
    }
  }

  std::string Any() {
    return Below(6) > 0 ? Homogeneous() : "GEOMETRYCOLLECTION" + Pair(Any(), Any());
  }

  size_t Below(size_t limit) { return random_() % limit; }

 private:
  static std::string Pair(const std::string& a, const std::string& b) {
    return "(" + a + "," + b + ")";
  }
  std::string Position() { return fmt::format("{} {}", Below(7), Below(7)); }
  std::string Path(size_t points) {
    std::string text = "(" + Position();
    while (--points > 0) text += "," + Position();
    return text + ")";
  }
  std::string Ring(size_t corners) {
    std::string text = Path(corners);
    return text.insert(text.size() - 1, "," + text.substr(1, 3));
  }
  std::string Rectangle() {
    return fmt::format("({0} {1},{2} {1},{2} {3},{0} {3},{0} {1})", Below(7), Below(7), Below(7),
                       Below(7));
  }

  std::mt19937 random_;
};

}  // namespace stele::geometry
