#include "geometry/ruler.h"

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "geometry/globe.h"
#include "geometry/plane.h"
#include "geometry/prepared_shape.h"

namespace stele::geometry {
namespace {

// With no branch to mispredict. Minus infinity gives NaN.
double AtLeastZero(double number) { return (number + std::abs(number)) / 2; }

class PlaneRuler final : public Ruler {
 public:
  explicit PlaneRuler(Shape origin) : origin_(std::move(origin)), is_box_(IsBox(origin_)) {}

  uint32_t dimensions() const override { return origin_.bounds.dimensions; }

  std::optional<double> DistanceTo(std::string_view value) override {
    if (!ParseCandidate(dimensions(), value, value_)) return std::nullopt;
    // The gap is also a floor, so that no rounding can take a distance below LeastDistanceTo.
    const double gap = Gap(origin_.bounds, value_.bounds);
    if (dimensions() != 2) return gap;
    if (origin_.points.size() == 1) return std::max(gap, Distance(value_, origin_.points[0]));
    if (is_box_ && IsBox(value_)) return gap;
    if (!prepared_) prepared_ = PreparedShape::Make(origin_);
    return std::max(gap, prepared_->DistanceTo(value_));
  }

  // A little less than Gap, which has to allow for squares that a double cannot hold, and is slow.
  double LeastDistanceTo(const Bounds& bounds) const override {
    const Bounds& own = origin_.bounds;
    double sum = 0;
    for (uint32_t axis = 0; axis < own.dimensions; ++axis) {
      const double gap = AtLeastZero(own.low[axis] - bounds.high[axis]) +
                         AtLeastZero(bounds.low[axis] - own.high[axis]);
      sum += gap * gap;
    }
    const bool is_sound = sum < 1e300 && (sum == 0 || sum > 1e-300);
    return is_sound ? std::sqrt(sum) * (1 - 1e-14) : Gap(own, bounds);
  }

 private:
  const Shape origin_;
  const bool is_box_;
  std::unique_ptr<PreparedShape> prepared_;  // Made when first needed.
  Shape value_;
};

class GlobeRuler final : public Ruler {
 public:
  explicit GlobeRuler(const Place& place) : place_(place) {}

  uint32_t dimensions() const override { return 2; }

  std::optional<double> DistanceTo(std::string_view value) override {
    if (!ParseCandidate(2, value, value_) || !IsOnGlobe(value_.bounds)) return std::nullopt;
    return place_.MetresTo(value_);
  }

  double LeastDistanceTo(const Bounds& bounds) const override {
    return place_.LeastMetresTo(Rectangle::Of(bounds));
  }

 private:
  const Place place_;
  Shape value_;
};

}  // namespace

Result<std::unique_ptr<Ruler>> Ruler::Make(std::string_view shape, bool in_metres) {
  Shape origin;
  STELE_RETURN_IF_ERROR(Parse(shape, origin));
  if (origin.bounds.empty) return Invalid("nothing is near an empty shape");
  if (!in_metres) return std::make_unique<PlaneRuler>(std::move(origin));
  STELE_ASSIGN_OR_RETURN(const Place place, Place::Make(origin));
  return std::make_unique<GlobeRuler>(place);
}

}  // namespace stele::geometry
