// What the readers of all formats feed. The rules that do not depend on the format are here.
#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <utility>

#include "geometry/shape.h"

namespace stele::geometry {

// Numbered as in WKB.
enum class Type : uint8_t {
  kPoint = 1,
  kLineString = 2,
  kPolygon = 3,
  kMultiPoint = 4,
  kMultiLineString = 5,
  kMultiPolygon = 6,
  kCollection = 7,
};

// REQUIRES: `multi` is one of the three kMulti types.
inline Type MemberOf(Type multi) { return static_cast<Type>(static_cast<int>(multi) - 3); }

// Why a value is not a shape. It becomes a message only if someone asks.
struct Refusal {
  const char* format = nullptr;  // "WKT" and so on, once that is known.
  const char* reason = nullptr;
  std::string subject;         // The piece of the value that is to blame, if that helps.
  const char* unit = nullptr;  // Of `position`, if there is one.
  size_t position = 0;         // From 1.
};

// For one value. A call that returns false has noted the reason, and the reader must stop.
class Sink {
 public:
  // Fills in `bounds`, and the points and parts of `shape` unless it is null.
  Sink(Bounds& bounds, Shape* shape, bool allows_open_sides = false)
      : bounds_(bounds), shape_(shape), allows_open_sides_(allows_open_sides) {}

  // Adds a point to the current part.
  bool Add(Point point) {
    if (!std::isfinite(point.x) || !std::isfinite(point.y)) [[unlikely]] {
      return Refuse(kNotFinite);
    }
    if (count_++ == 0) first_ = point;
    last_ = point;
    extent_.low = {std::min(extent_.low.x, point.x), std::min(extent_.low.y, point.y)};
    extent_.high = {std::max(extent_.high.x, point.x), std::max(extent_.high.y, point.y)};
    if (shape_ != nullptr) shape_->points.push_back(point);
    return true;
  }

  // Ends the current part, which may be empty.
  bool End(PartKind kind) {
    const uint32_t count = std::exchange(count_, 0);
    if (kind == PartKind::kShell) has_shell_ = count > 0;
    if (count == 0) return true;
    if (kind == PartKind::kLine) {
      if (count < 2) return Refuse("a line needs at least 2 points");
    } else if (kind != PartKind::kPoint) {
      if (first_ != last_) return Refuse("a ring must end at the point where it starts");
      if (count < 4) return Refuse("a ring needs at least 4 points");
      if (!has_shell_) return Refuse("an empty polygon cannot have a hole");
    }
    if (shape_ != nullptr) Keep(kind, count);
    return true;
  }

  // Before the members of a collection that is inside `depth` others.
  bool Descend(size_t depth) {
    static_assert(kMaxShapeDepth == 32);
    return depth < kMaxShapeDepth || Refuse("collections are nested more than 32 deep");
  }

  // One of these two comes last. The second takes the place of all other calls.
  bool Finish() {
    bounds_.dimensions = 2;
    bounds_.empty = extent_.low.x > extent_.high.x;
    bounds_.low[0] = extent_.low.x;
    bounds_.low[1] = extent_.low.y;
    bounds_.high[0] = extent_.high.x;
    bounds_.high[1] = extent_.high.y;
    return true;
  }
  bool FinishAsBox(const Bounds& box);

  // These return false. The second is for the reader to add where it had got to.
  [[gnu::cold]] bool Refuse(const char* reason, std::string_view subject = {});
  [[gnu::cold]] bool Locate(const char* format, const char* unit = nullptr, size_t position = 0);
  // REQUIRES: a call returned false.
  [[gnu::cold]] Status Error() const;

 private:
  static constexpr const char* kNotFinite = "a coordinate is not a finite number";

  void Keep(PartKind kind, uint32_t count);

  Bounds& bounds_;
  Shape* const shape_;
  const bool allows_open_sides_;
  bool has_shell_ = false;
  uint32_t count_ = 0;  // Of the current part, like the next two.
  Point first_{};
  Point last_{};
  Rectangle extent_;
  Refusal refusal_;
};

inline constexpr const char* kUnsupportedType =
    "curves, triangles and surfaces are not supported; convert to lines or polygons";

// Each reads a whole value, through to Finish. The text formats start at offset `start`.
bool ReadWkt(std::string_view value, size_t start, Sink& sink);  // And BOX.
bool ReadWkb(std::string_view value, Sink& sink);
bool ReadHexWkb(std::string_view value, size_t start, Sink& sink);
bool ReadGeoJson(std::string_view value, size_t start, Sink& sink);

}  // namespace stele::geometry
