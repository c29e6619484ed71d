// GEOS 3.11 throws on mixed collections and on polygons that overlap or cross themselves. What it
// says of an invalid prepared polygon can even depend on the calls before. So it is only given
// prepared geometries that are valid and of one dimension, and a value's members apart.
#include "geometry/prepared_shape.h"

#define GEOS_USE_ONLY_R_API
#include <geos_c.h>

#include <new>

namespace stele::geometry {
namespace {

// Owns what `Destroy` frees.
template <typename T, void (*Destroy)(GEOSContextHandle_t, T*)>
struct Deleter {
  GEOSContextHandle_t context = nullptr;
  void operator()(T* object) const { Destroy(context, object); }
};
using Geometry = std::unique_ptr<GEOSGeometry, Deleter<GEOSGeometry, GEOSGeom_destroy_r>>;
using Prepared = std::unique_ptr<const GEOSPreparedGeometry,
                                 Deleter<const GEOSPreparedGeometry, GEOSPreparedGeom_destroy_r>>;
using Members = std::array<std::vector<Geometry>, 3>;  // By dimension.
using Test = char (*)(GEOSContextHandle_t, const GEOSPreparedGeometry*, const GEOSGeometry*);

constexpr char kYes = 1;

// The readers refuse all that GEOS's constructors would, which leaves one way for them to fail.
template <typename T>
T* Allocated(T* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

class GeosShape final : public PreparedShape {
 public:
  explicit GeosShape(const Shape& shape) {
    Members members;
    shape.AnyMember([&](std::span<const Part> parts) {
      Sort(Build(shape, parts), members);
      return false;
    });
    if (!members[2].empty()) {
      Geometry area = Collect(GEOS_MULTIPOLYGON, members[2]);
      is_valid_ = GEOSisValid_r(context(), area.get()) == kYes;
      if (is_valid_) {
        AddTarget(std::move(area));
      } else {
        AddInvalidArea(area.get(), members);
      }
      if (!targets_.empty()) area_ = targets_.back().prepared.get();
    }
    if (!members[1].empty()) {
      AddTarget(Collect(GEOS_MULTILINESTRING, members[1]));
      lines_ = targets_.back().geometry.get();
    }
    if (!members[0].empty()) AddTarget(Collect(GEOS_MULTIPOINT, members[0]));
  }

  bool is_valid() const override { return is_valid_; }

  bool Intersects(const Shape& value) override {
    return value.AnyMember([&](std::span<const Part> parts) {
      return AnyTarget(GEOSPreparedIntersects_r, Build(value, parts).get());
    });
  }

  bool Contains(const Shape& value) override {
    Members members;
    value.AnyMember([&](std::span<const Part> parts) {
      Geometry member = Build(value, parts);
      if (parts[0].kind == PartKind::kShell) member = Repaired(std::move(member));
      Sort(std::move(member), members);
      return false;
    });
    bool reaches_interior = false;
    const auto is_covered = [&](const Geometry& member) {
      if (!reaches_interior && AnyTarget(GEOSPreparedContains_r, member.get())) {
        reaches_interior = true;
        return true;
      }
      return AnyTarget(GEOSPreparedCovers_r, member.get());
    };
    if (!std::ranges::all_of(members[0], is_covered) ||
        !std::ranges::all_of(members[2], is_covered)) {
      return false;
    }
    if (members[1].empty()) return reaches_interior;
    // Lines go together, so that GEOS rounds their crossings just as it does the shape's own.
    const Geometry lines = Collect(GEOS_MULTILINESTRING, members[1]);
    return is_covered(lines) ? reaches_interior : LinesAndAreaCover(lines.get());
  }

  double DistanceTo(const Shape& value) override {
    double least = kInfinity;
    value.AnyMember([&](std::span<const Part> parts) {
      const Geometry member = Build(value, parts);
      // A prepared line measures to a polygon's rings, even from inside it.
      if (AnyTarget(GEOSPreparedIntersects_r, member.get())) least = 0;
      for (const Target& target : targets_) {
        double distance = 0;
        if (least > 0 &&
            GEOSPreparedDistance_r(context(), target.prepared.get(), member.get(), &distance)) {
          least = std::min(least, distance);
        }
      }
      return least == 0;
    });
    return least;
  }

 private:
  struct Target {
    Geometry geometry;
    Prepared prepared;  // Refers to `geometry`.
  };

  GEOSContextHandle_t context() const { return context_.get(); }
  Geometry Own(GEOSGeometry* geometry) const { return Geometry(geometry, {context()}); }
  Geometry Copy(const GEOSGeometry* geometry) const {
    return Own(Allocated(GEOSGeom_clone_r(context(), geometry)));
  }

  Geometry Build(const Shape& shape, std::span<const Part> parts) const {
    const auto sequence = [&](const Part& part) {
      static_assert(sizeof(Point) == 2 * sizeof(double));
      return Allocated(GEOSCoordSeq_copyFromBuffer_r(context(), &shape.points[part.begin].x,
                                                     part.end - part.begin, 0, 0));
    };
    if (parts[0].kind == PartKind::kPoint) {
      const Point point = shape.points[parts[0].begin];
      return Own(Allocated(GEOSGeom_createPointFromXY_r(context(), point.x, point.y)));
    }
    if (parts[0].kind == PartKind::kLine) {
      return Own(Allocated(GEOSGeom_createLineString_r(context(), sequence(parts[0]))));
    }
    std::vector<GEOSGeometry*> rings;
    rings.reserve(parts.size());
    for (const Part& part : parts) {
      rings.push_back(Allocated(GEOSGeom_createLinearRing_r(context(), sequence(part))));
    }
    return Own(Allocated(GEOSGeom_createPolygon_r(context(), rings[0], rings.data() + 1,
                                                  static_cast<unsigned>(rings.size() - 1))));
  }

  // Leaves `members` empty.
  Geometry Collect(int type, std::vector<Geometry>& members) const {
    std::vector<GEOSGeometry*> released;
    released.reserve(members.size());
    for (Geometry& member : members) released.push_back(member.release());
    members.clear();
    return Own(Allocated(GEOSGeom_createCollection_r(context(), type, released.data(),
                                                     static_cast<unsigned>(released.size()))));
  }

  void Sort(Geometry geometry, Members& members) const {
    if (!geometry || GEOSisEmpty_r(context(), geometry.get()) == kYes) return;
    if (GEOSGeomTypeId_r(context(), geometry.get()) < GEOS_MULTIPOINT) {
      members[GEOSGeom_getDimensions_r(context(), geometry.get())].push_back(std::move(geometry));
      return;
    }
    for (int i = 0; i < GEOSGetNumGeometries_r(context(), geometry.get()); ++i) {
      Sort(Copy(GEOSGetGeometryN_r(context(), geometry.get(), i)), members);
    }
  }

  void AddTarget(Geometry geometry) {
    Prepared prepared(Allocated(GEOSPrepare_r(context(), geometry.get())), {context()});
    targets_.push_back({std::move(geometry), std::move(prepared)});
  }

  // By the even-odd rule. What has no area becomes lines and points.
  Geometry Repaired(Geometry polygon) const {
    if (GEOSisValid_r(context(), polygon.get()) == kYes) return polygon;
    GEOSGeometry* repaired = GEOSMakeValid_r(context(), polygon.get());
    return Own(repaired != nullptr ? repaired : GEOSBoundary_r(context(), polygon.get()));
  }

  void AddInvalidArea(const GEOSGeometry* area, Members& members) {
    for (int i = 0; i < GEOSGetNumGeometries_r(context(), area); ++i) {
      Sort(Repaired(Copy(GEOSGetGeometryN_r(context(), area, i))), members);
    }
    // Only the union contains what straddles two polygons, but its new corners are rounded. So the
    // polygons stay too, for what just touches them.
    for (const Geometry& polygon : members[2]) AddTarget(Copy(polygon.get()));
    if (members[2].size() < 2) return;
    Geometry whole =
        Own(GEOSUnaryUnion_r(context(), Collect(GEOS_GEOMETRYCOLLECTION, members[2]).get()));
    if (whole) AddTarget(std::move(whole));
  }

  bool AnyTarget(Test test, const GEOSGeometry* member) const {
    return std::ranges::any_of(targets_, [&](const Target& target) {
      return test(context(), target.prepared.get(), member) == kYes;
    });
  }

  bool LinesAndAreaCover(const GEOSGeometry* line) const {
    if (lines_ == nullptr || area_ == nullptr) return false;
    const Geometry rest = Own(GEOSDifference_r(context(), line, lines_));
    return rest && GEOSPreparedCovers_r(context(), area_, rest.get()) == kYes;
  }

  const std::unique_ptr<GEOSContextHandle_HS, void (*)(GEOSContextHandle_t)> context_{
      Allocated(GEOS_init_r()), GEOS_finish_r};
  bool is_valid_ = true;
  std::vector<Target> targets_;  // The shape is their union.
  // Among the targets, or null.
  const GEOSPreparedGeometry* area_ = nullptr;
  const GEOSGeometry* lines_ = nullptr;
};

}  // namespace

std::unique_ptr<PreparedShape> PreparedShape::Make(const Shape& shape) {
  return std::make_unique<GeosShape>(shape);
}

}  // namespace stele::geometry
