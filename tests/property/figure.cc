#include "property/figure.h"

#include <algorithm>
#include <charconv>

namespace stele::property {
namespace {

using Box = Figure::Box;
using Points = std::vector<std::vector<double>>;

// From "1 2, 3 4)". Empty if it is anything else.
Points ParsePoints(std::string_view text) {
  Points points(1);
  while (true) {
    const auto [end, error] =
        std::from_chars(text.begin(), text.end(), points.back().emplace_back());
    if (error != std::errc()) return {};
    text = {end, text.end()};
    if (text == ")") return points;
    if (text.starts_with(", ")) {
      points.emplace_back();
      text.remove_prefix(1);
    }
    if (!text.starts_with(' ')) return {};
    text.remove_prefix(1);
  }
}

double SquaredGap(const Box& a, const Box& b) {
  double sum = 0;
  for (size_t axis = 0; axis < a.low.size(); ++axis) {
    const double gap = std::max({0.0, a.low[axis] - b.high[axis], b.low[axis] - a.high[axis]});
    sum += gap * gap;
  }
  return sum;
}

bool Encloses(const Box& outer, const Box& inner) {
  return std::ranges::equal(outer.low, inner.low, std::less_equal()) &&
         std::ranges::equal(outer.high, inner.high, std::greater_equal());
}

// A box has no faces across an axis on which it is flat.
bool LiesInAFace(const Box& outer, const Box& inner) {
  for (size_t axis = 0; axis < outer.low.size(); ++axis) {
    if (outer.low[axis] == outer.high[axis]) continue;
    if (inner.high[axis] == outer.low[axis] || inner.low[axis] == outer.high[axis]) return true;
  }
  return false;
}

}  // namespace

std::optional<Figure> Figure::Parse(std::string_view text) {
  if (text == "POINT EMPTY") return Figure();
  const std::string_view type = text.substr(0, text.find('(') + 1);
  if (type != "BOX(" && type != "POINT(" && type != "MULTIPOINT(") return std::nullopt;
  const Points points = ParsePoints(text.substr(type.size()));
  if (points.empty()) return std::nullopt;
  Figure figure{points.front().size()};
  if (type == "BOX(") {
    figure.boxes.push_back({points.front(), points.back()});
  } else {
    for (const std::vector<double>& point : points) figure.boxes.push_back({point, point});
  }
  return figure;
}

bool Figure::Intersects(const Figure& region) const { return SquaredDistanceTo(region) == 0; }

bool Figure::IsWithin(const Figure& region) const {
  bool reaches_interior = false;
  for (const Box& box : boxes) {
    const auto outer =
        std::ranges::find_if(region.boxes, [&box](const Box& one) { return Encloses(one, box); });
    if (outer == region.boxes.end()) return false;
    reaches_interior |= !LiesInAFace(*outer, box);
  }
  return reaches_interior;
}

std::optional<int64_t> Figure::SquaredDistanceTo(const Figure& other) const {
  std::optional<int64_t> least;
  if (dimensions != other.dimensions) return least;
  for (const Box& ours : boxes) {
    for (const Box& theirs : other.boxes) {
      const auto square = static_cast<int64_t>(SquaredGap(ours, theirs));
      least = std::min(least.value_or(square), square);
    }
  }
  return least;
}

}  // namespace stele::property
