// Tells the formats apart, for both bounds.h and shape.h.
#include "geometry/shape.h"

#include "base/errors.h"
#include "base/text.h"
#include "geometry/sink.h"

namespace stele::geometry {
namespace {

bool Read(std::string_view value, Sink& sink) {
  if (value.empty()) return sink.Refuse("the value is empty");
  if (value[0] == 0 || value[0] == 1) return ReadWkb(value, sink);
  size_t start = value.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  while (start < value.size() && IsBlank(value[start])) ++start;
  if (start == value.size()) return sink.Refuse("the value is blank");
  const std::string_view text = value.substr(start);
  if (text[0] == '{') return ReadGeoJson(value, start, sink);
  if (text.starts_with("\\x")) return ReadHexWkb(value, start + 2, sink);
  if (text.starts_with("00") || text.starts_with("01")) return ReadHexWkb(value, start, sink);
  return ReadWkt(value, start, sink);
}

Sink Refilling(Shape& shape, bool allows_open_sides = false) {
  shape.points.clear();
  shape.parts.clear();
  return Sink(shape.bounds, &shape, allows_open_sides);
}

}  // namespace

Status Measure(std::string_view value, Bounds& bounds) {
  Sink sink(bounds, nullptr);
  return Read(value, sink) ? Status() : sink.Error();
}

Status MeasureAs(uint32_t dimensions, std::string_view value, Bounds& bounds) {
  Sink sink(bounds, nullptr);
  if (!Read(value, sink)) return sink.Error();
  if (bounds.dimensions == dimensions) return {};
  return Invalid("the shape has {} dimension{}, not {}{}", bounds.dimensions,
                 bounds.dimensions == 1 ? "" : "s", dimensions,
                 bounds.dimensions == 2 ? "; only a BOX can have other than 2" : "");
}

Status Parse(std::string_view value, Shape& shape) {
  Sink sink = Refilling(shape);
  return Read(value, sink) ? Status() : sink.Error();
}

bool ParseCandidate(uint32_t dimensions, std::string_view value, Shape& shape) {
  Sink sink = Refilling(shape);
  return Read(value, sink) && !shape.bounds.empty && shape.bounds.dimensions == dimensions;
}

Status ParseRegion(std::string_view value, Shape& shape) {
  constexpr size_t kRectanglePoints = 5;
  shape.points.reserve(kRectanglePoints);
  Sink sink = Refilling(shape, /*allows_open_sides=*/true);
  return Read(value, sink) ? Status() : sink.Error();
}

}  // namespace stele::geometry
