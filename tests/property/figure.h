// The model's geometry: boxes and points with whole coordinates, for which comparing and squaring
// are exact. It shares nothing with the engine's.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace stele::property {

// A union of boxes, edges included.
struct Figure {
  struct Box {
    std::vector<double> low;
    std::vector<double> high;
  };

  // Knows BOX, POINT, MULTIPOINT and POINT EMPTY, as histories spell them.
  static std::optional<Figure> Parse(std::string_view text);

  bool Intersects(const Figure& region) const;
  // REQUIRES: `region` is one box, or only points.
  bool IsWithin(const Figure& region) const;
  // Nothing if either is empty, or they differ in dimensions.
  std::optional<int64_t> SquaredDistanceTo(const Figure& other) const;

  size_t dimensions = 2;
  std::vector<Box> boxes;
};

}  // namespace stele::property
