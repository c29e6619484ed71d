// A shape as a set of points, whichever format and type it was written in.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "geometry/bounds.h"

namespace stele::geometry {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Point {
  double x;
  double y;

  bool operator==(const Point&) const = default;
};

// Edges included. The default has no point.
struct Rectangle {
  Point low{kInfinity, kInfinity};
  Point high{-kInfinity, -kInfinity};

  static Rectangle Of(const Bounds& bounds) {
    return {{bounds.low[0], bounds.low[1]}, {bounds.high[0], bounds.high[1]}};
  }
  static Rectangle Around(Point a, Point b) {
    return {{std::min(a.x, b.x), std::min(a.y, b.y)}, {std::max(a.x, b.x), std::max(a.y, b.y)}};
  }
  bool Meets(const Rectangle& other) const {
    return low.x <= other.high.x && other.low.x <= high.x && low.y <= other.high.y &&
           other.low.y <= high.y;
  }
};

// A polygon is a shell and the holes that follow it.
enum class PartKind : uint8_t { kPoint, kLine, kShell, kHole };

// A line has some length. A ring has 4 points or more, and ends where it starts.
struct Part {
  PartKind kind;
  uint32_t begin;
  uint32_t end;
};

// The union of its parts. One that has not 2 dimensions has no parts, and fills its bounds.
struct Shape {
  Bounds bounds;
  std::vector<Point> points;
  std::vector<Part> parts;

  std::span<const Point> PointsOf(const Part& part) const {
    return std::span(points).subspan(part.begin, part.end - part.begin);
  }
  // Calls `test` on the parts of each point, line and polygon, until it returns true.
  template <typename Test>
  bool AnyMember(Test test) const {
    for (size_t begin = 0, end = 1; begin < parts.size(); begin = end++) {
      while (end < parts.size() && parts[end].kind == PartKind::kHole) ++end;
      if (test(std::span(parts).subspan(begin, end - begin))) return true;
    }
    return false;
  }
  // Likewise on the ends of each edge. A point is an edge with equal ends.
  template <typename Test>
  bool AnyEdge(Test test) const {
    for (const Part& part : parts) {
      if (part.kind == PartKind::kPoint && test(points[part.begin], points[part.begin]))
        return true;
      for (uint32_t i = part.begin + 1; i < part.end; ++i) {
        if (test(points[i - 1], points[i])) return true;
      }
    }
    return false;
  }
};

// These take any bytes, and reuse the memory of `shape`. They accept just what Measure does.
Status Parse(std::string_view value, Shape& shape);
// Whether it is a shape of those dimensions, and not empty. Spends nothing on saying why not.
bool ParseCandidate(uint32_t dimensions, std::string_view value, Shape& shape);
// Also accepts a BOX with open sides, written as -inf and inf.
Status ParseRegion(std::string_view value, Shape& shape);

}  // namespace stele::geometry
