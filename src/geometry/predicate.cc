#include "geometry/predicate.h"

#include <cmath>

#include "base/errors.h"
#include "geometry/globe.h"
#include "geometry/plane.h"
#include "geometry/prepared_shape.h"

namespace stele::geometry {
namespace {

class InPlane final : public Predicate {
 public:
  InPlane(Shape region, bool within)
      : region_(std::move(region)), within_(within), is_box_(IsBox(region_)) {}

  bool Passes(std::string_view value) override {
    const Bounds& bounds = region_.bounds;
    if (bounds.empty || !ParseCandidate(bounds.dimensions, value, value_)) return false;
    if (is_box_) return within_ ? WithinBox(value_, bounds) : IntersectsBox(value_, bounds);
    if (!(within_ ? Encloses(bounds, value_.bounds) : Meet(bounds, value_.bounds))) return false;
    return within_ ? Prepared().Contains(value_) : Prepared().Intersects(value_);
  }

  std::span<const Bounds> windows() const override {
    return {&region_.bounds, region_.bounds.empty ? 0U : 1U};
  }

  bool IsValid() override { return region_.bounds.empty || is_box_ || Prepared().is_valid(); }

 private:
  PreparedShape& Prepared() {
    if (!prepared_) prepared_ = PreparedShape::Make(region_);
    return *prepared_;
  }

  const Shape region_;
  const bool within_;
  const bool is_box_;
  std::unique_ptr<PreparedShape> prepared_;  // Made when first needed.
  Shape value_;
};

class OnGlobe final : public Predicate {
 public:
  OnGlobe(const Place& place, double metres)
      : place_(place), metres_(metres), windows_(place.Windows(metres)) {}

  bool Passes(std::string_view value) override {
    return ParseCandidate(2, value, value_) && IsOnGlobe(value_.bounds) &&
           std::ranges::any_of(windows_, [&](const Bounds& w) { return Meet(w, value_.bounds); }) &&
           place_.Reaches(value_, metres_);
  }

  std::span<const Bounds> windows() const override { return windows_; }
  bool IsValid() override { return true; }

 private:
  const Place place_;
  const double metres_;
  const std::vector<Bounds> windows_;
  Shape value_;
};

}  // namespace

Result<std::unique_ptr<Predicate>> Predicate::Make(const Filter& test) {
  Shape shape;
  if (test.kind == Filter::Kind::kIntersects || test.kind == Filter::Kind::kWithin) {
    STELE_RETURN_IF_ERROR(ParseRegion(test.text, shape));
    return std::make_unique<InPlane>(std::move(shape), test.kind == Filter::Kind::kWithin);
  }
  if (test.kind != Filter::Kind::kWithinMetres) return Invalid("the filter is no test on shapes");
  if (!std::isfinite(test.number) || test.number < 0) {
    return Invalid("a distance must be finite and not negative, but is {} metres", test.number);
  }
  STELE_RETURN_IF_ERROR(Parse(test.text, shape));
  STELE_ASSIGN_OR_RETURN(const Place place, Place::Make(shape));
  return std::make_unique<OnGlobe>(place, test.number);
}

}  // namespace stele::geometry
