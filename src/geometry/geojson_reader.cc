// GeoJSON (RFC 7946). A Feature is its geometry, and a FeatureCollection is a collection of those.
#include <simdjson.h>

#include "base/per_thread.h"
#include "geometry/sink.h"

namespace stele::geometry {
namespace {

namespace dom = simdjson::dom;

constexpr std::pair<std::string_view, Type> kGeoJsonTypes[] = {
    {"Point", Type::kPoint},
    {"LineString", Type::kLineString},
    {"Polygon", Type::kPolygon},
    {"MultiPoint", Type::kMultiPoint},
    {"MultiLineString", Type::kMultiLineString},
    {"MultiPolygon", Type::kMultiPolygon},
};

struct Reused {
  dom::parser parser;
};

class GeoJsonReader {
 public:
  explicit GeoJsonReader(Sink& sink) : sink_(sink) {}

  bool Read(dom::element root) {
    if (Object(root, 0, /*may_be_feature=*/true)) return sink_.Finish();
    return sink_.Locate("GeoJSON", positions_ > 0 ? "position" : nullptr, positions_);
  }

 private:
  bool Object(dom::element object, size_t depth, bool may_be_feature) {
    std::string_view name;
    if (object["type"].get(name)) return sink_.Refuse("expected an object with a \"type\"");
    dom::array items;
    for (const auto& [known, type] : kGeoJsonTypes) {
      if (name == known) return Member(object, "coordinates", items) && Coordinates(type, items);
    }
    if (name == "Feature" && may_be_feature) {
      dom::element geometry;
      if (object["geometry"].get(geometry)) return sink_.Refuse("a Feature has no \"geometry\"");
      return geometry.is_null() || Object(geometry, depth, /*may_be_feature=*/false);
    }
    const bool features = name == "FeatureCollection" && may_be_feature;
    if (!features && name != "GeometryCollection") {
      return sink_.Refuse("expected a type of geometry, such as \"Point\"", name);
    }
    if (!sink_.Descend(depth) || !Member(object, features ? "features" : "geometries", items)) {
      return false;
    }
    for (const dom::element item : items) {
      if (!Object(item, depth + 1, features)) return false;
    }
    return true;
  }

  bool Member(dom::element object, std::string_view name, dom::array& items) {
    return !object[name].get(items) || sink_.Refuse("a member is missing or is no array", name);
  }

  bool Coordinates(Type type, dom::array items) {
    switch (type) {
      case Type::kPoint:
        return items.size() == 0 || (Position(items) && sink_.End(PartKind::kPoint));
      case Type::kLineString:
        return Path(PartKind::kLine, items);
      case Type::kPolygon:
        return Each(items, [this, kind = PartKind::kShell](dom::array ring) mutable {
          return Path(std::exchange(kind, PartKind::kHole), ring);
        });
      default:
        return Each(items, [&](dom::array member) { return Coordinates(MemberOf(type), member); });
    }
  }

  template <typename Visit>
  bool Each(dom::array items, Visit visit) {
    for (const dom::element item : items) {
      dom::array inner;
      if (item.get(inner)) return sink_.Refuse("the coordinates are not nested as the type needs");
      if (!visit(inner)) return false;
    }
    return true;
  }

  bool Path(PartKind kind, dom::array items) {
    return Each(items, [&](dom::array position) { return Position(position); }) && sink_.End(kind);
  }

  bool Position(dom::array numbers) {
    ++positions_;
    Point point{};
    size_t count = 0;
    for (const dom::element item : numbers) {
      double number = 0;
      if (item.get(number)) return sink_.Refuse("a position must hold only numbers");
      if (count < 2) (count == 0 ? point.x : point.y) = number;
      ++count;
    }
    return count >= 2 ? sink_.Add(point) : sink_.Refuse("a position needs at least 2 numbers");
  }

  Sink& sink_;
  size_t positions_ = 0;
};

}  // namespace

bool ReadGeoJson(std::string_view value, size_t start, Sink& sink) {
  // A parser keeps memory of many times the size of the biggest text that it has seen.
  constexpr size_t kMaxReusedBytes = size_t{64} << 10;
  dom::parser fresh;
  dom::parser& parser = value.size() <= kMaxReusedBytes ? PerThread<Reused>().parser : fresh;
  dom::element root;
  if (const auto error = parser.parse(value.data() + start, value.size() - start).get(root)) {
    sink.Refuse(simdjson::error_message(error));
    return sink.Locate("JSON");
  }
  return GeoJsonReader(sink).Read(root);
}

}  // namespace stele::geometry
