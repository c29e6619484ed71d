#include "geometry/plane.h"

#include <cmath>

namespace stele::geometry {
namespace {

// The determinant is six products. Each is split into two doubles, and they are summed with no
// rounding, as in Shewchuk's "Adaptive Precision Floating-Point Arithmetic".
int ExactSide(Point a, Point b, Point c) {
  // Scaling by a power of two keeps the products in range, and changes no digit.
  int exponent = 0;
  std::frexp(std::max({std::abs(a.x), std::abs(a.y), std::abs(b.x), std::abs(b.y), std::abs(c.x),
                       std::abs(c.y)}),
             &exponent);
  const int scale = 500 - exponent;
  for (Point* p : {&a, &b, &c}) *p = {std::ldexp(p->x, scale), std::ldexp(p->y, scale)};

  std::array<double, 12> terms{};  // Their digits do not overlap, and the greatest is last.
  size_t count = 0;
  const auto add = [&](double carry) {
    for (double& term : std::span(terms).first(count)) {
      const double sum = carry + term;
      const double from_term = sum - carry;
      term = (carry - (sum - from_term)) + (term - from_term);
      carry = sum;
    }
    terms[count++] = carry;
  };
  const Point factors[] = {{a.x, b.y},  {-a.y, b.x}, {b.x, c.y},
                           {-b.y, c.x}, {c.x, a.y},  {-c.y, a.x}};
  for (const auto [x, y] : factors) {
    const double product = x * y;
    add(std::fma(x, y, -product));
    add(product);
  }
  while (count-- > 0) {
    if (terms[count] != 0) return terms[count] > 0 ? 1 : -1;
  }
  return 0;
}

bool EdgeMeets(Point a, Point b, const Rectangle& box) {
  if (!Rectangle::Around(a, b).Meets(box)) return false;
  if (a.x == b.x || a.y == b.y) return true;
  // They are apart only if the two corners that lie farthest across the line are on one side of it.
  const bool rises = (a.x < b.x) == (a.y < b.y);
  const Point left{box.low.x, rises ? box.high.y : box.low.y};
  const Point right{box.high.x, rises ? box.low.y : box.high.y};
  return Side(a, b, left) * Side(a, b, right) <= 0;
}

// These two go by the even-odd rule, and may say either for a point on an edge.
bool RingSurrounds(std::span<const Point> ring, Point point) {
  bool inside = false;
  for (size_t i = 1; i < ring.size(); ++i) {
    const Point a = ring[i - 1];
    const Point b = ring[i];
    if ((a.y > point.y) != (b.y > point.y) && (Side(a, b, point) > 0) == (b.y > a.y)) {
      inside = !inside;
    }
  }
  return inside;
}

bool Surrounds(const Shape& shape, Point point) {
  return shape.AnyMember([&](std::span<const Part> rings) {
    if (rings[0].kind != PartKind::kShell) return false;
    bool inside = false;
    for (const Part& ring : rings) inside ^= RingSurrounds(shape.PointsOf(ring), point);
    return inside;
  });
}

bool Meets(const Shape& shape, const Rectangle& box) {
  return shape.AnyEdge([&](Point a, Point b) { return EdgeMeets(a, b, box); }) ||
         Surrounds(shape, box.low);
}

// Whether a range inside that of `box` is more than one of its two ends. A flat box has no ends on
// that axis, just as the interior of a line is the line less its end points.
bool ReachesInterior(double low, double high, const Bounds& box, uint32_t axis) {
  return box.low[axis] == box.high[axis] || (high > box.low[axis] && low < box.high[axis]);
}

// Squares of differences can leave the range of a double.
double Length(long double x, long double y) {
  return static_cast<double>(std::sqrt(x * x + y * y));
}

double EdgeDistance(Point a, Point b, Point point) {
  using Wide = long double;
  const Wide dx = Wide{b.x} - a.x;
  const Wide dy = Wide{b.y} - a.y;
  const Wide ax = Wide{point.x} - a.x;
  const Wide ay = Wide{point.y} - a.y;
  if (ax * dx + ay * dy <= 0) return Length(ax, ay);
  const Wide bx = Wide{point.x} - b.x;
  const Wide by = Wide{point.y} - b.y;
  if (bx * dx + by * dy >= 0) return Length(bx, by);
  return static_cast<double>(std::abs(ax * dy - ay * dx) / std::sqrt(dx * dx + dy * dy));
}

}  // namespace

double Gap(const Bounds& a, const Bounds& b) {
  long double sum = 0;
  for (uint32_t axis = 0; axis < a.dimensions; ++axis) {
    const long double gap =
        std::max(std::max(0.0, a.low[axis] - b.high[axis]), b.low[axis] - a.high[axis]);
    sum += gap * gap;
  }
  return static_cast<double>(std::sqrt(sum));
}

int Side(Point a, Point b, Point c) {
  const double left = (b.x - a.x) * (c.y - a.y);
  const double right = (b.y - a.y) * (c.x - a.x);
  const double error =
      4e-16 * (std::abs(left) + std::abs(right)) + std::numeric_limits<double>::min();
  if (left - right > error) return 1;
  if (right - left > error) return -1;
  return c == a || c == b ? 0 : ExactSide(a, b, c);
}

bool IsBox(const Shape& shape) {
  if (shape.bounds.dimensions != 2) return true;
  if (shape.parts.size() != 1) return false;
  const std::vector<Point>& p = shape.points;
  if (shape.parts[0].kind != PartKind::kShell) {
    return p.size() <= 2 && (p[0].x == p.back().x || p[0].y == p.back().y);
  }
  if (p.size() != 5) return false;
  const Point across{p[2].x, p[0].y};
  const Point along{p[0].x, p[2].y};
  return (p[1] == across && p[3] == along) || (p[1] == along && p[3] == across);
}

bool IntersectsBox(const Shape& shape, const Bounds& box) {
  if (!Meet(shape.bounds, box)) return false;
  if (box.dimensions != 2 || Encloses(box, shape.bounds)) return true;
  // Only what is inside the shape's bounds can matter, and that has no open side.
  const Rectangle a = Rectangle::Of(box);
  const Rectangle b = Rectangle::Of(shape.bounds);
  return Meets(shape, {{std::max(a.low.x, b.low.x), std::max(a.low.y, b.low.y)},
                       {std::min(a.high.x, b.high.x), std::min(a.high.y, b.high.y)}});
}

bool WithinBox(const Shape& shape, const Bounds& box) {
  const Bounds& bounds = shape.bounds;
  if (!Encloses(box, bounds)) return false;
  for (uint32_t axis = 0; axis < box.dimensions; ++axis) {
    if (!ReachesInterior(bounds.low[axis], bounds.high[axis], box, axis)) return false;
  }
  if (box.dimensions != 2) return true;
  const auto reaches_interior = [&](Point a, Point b) {
    const auto [low, high] = Rectangle::Around(a, b);
    return ReachesInterior(low.x, high.x, box, 0) && ReachesInterior(low.y, high.y, box, 1);
  };
  // If every edge runs along the border, a polygon may yet fill the box.
  const auto [low, high] = Rectangle::Of(bounds);
  return shape.AnyEdge(reaches_interior) ||
         Surrounds(shape, {low.x / 2 + high.x / 2, low.y / 2 + high.y / 2});
}

bool Covers(const Shape& shape, Point point) {
  const Rectangle box{point, point};
  return Rectangle::Of(shape.bounds).Meets(box) && Meets(shape, box);
}

double Distance(const Shape& shape, Point point) {
  if (Covers(shape, point)) return 0;
  double least = kInfinity;
  shape.AnyEdge([&](Point a, Point b) {
    least = std::min(least, EdgeDistance(a, b, point));
    return false;
  });
  return least;
}

}  // namespace stele::geometry
