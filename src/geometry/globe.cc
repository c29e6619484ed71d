// The ellipsoid is a unit sphere stretched by the equatorial radius along two axes and by the polar
// radius along the third. A point's latitude on that auxiliary sphere is its reduced latitude. So a
// distance lies between the arc on the sphere times the one radius and times the other. Those
// bounds cost a tenth of a geodesic, and settle most questions.
#include "geometry/globe.h"

#include <GeographicLib/Geodesic.hpp>
#include <cmath>
#include <numbers>

#include "base/errors.h"
#include "geometry/plane.h"

namespace stele::geometry {
namespace {

constexpr double kEquatorialMetres = 6378137;
constexpr double kAxisRatio = 1 - 1 / 298.257223563;
constexpr double kPolarMetres = kEquatorialMetres * kAxisRatio;
constexpr double kEccentricitySquared = 1 - kAxisRatio * kAxisRatio;
constexpr double kDegree = std::numbers::pi / 180;
// Far more than all rounding. GeographicLib errs by at most 15 nanometres.
constexpr double kSlackMetres = 1e-6;

// The distance along an edge can fall and rise several times, but along a piece this short any
// second dip is less than a millimetre deep.
constexpr double kPieceDegrees = 0.125;
constexpr double kToleranceMetres = 1e-5;
constexpr int kMaxSteps = 50;

constexpr double kTurns[] = {-720, -360, 0, 360, 720};

Point Along(Point a, Point b, double fraction) {
  return {std::lerp(a.x, b.x, fraction), std::lerp(a.y, b.y, fraction)};
}

}  // namespace

// Branch and bound for the nearest point of a shape's edges.
class Place::Search {
 public:
  // Looks only for what is nearer than `best`, and stops at what is as near as `enough`.
  Search(const Place& place, double best, double enough)
      : place_(place), best_(best), enough_(enough) {}

  double Run(const Shape& shape) {
    shape.AnyEdge([&](Point a, Point b) {
      Edge(a, b, place_.LeastMetresTo(Rectangle::Around(a, b)));
      return best_ <= enough_;
    });
    return best_;
  }

  // Returns the rate at which half the square of the distance grows, on moving from `point` by
  // `step`. Unlike that of the distance, it is nearly linear even along a piece that passes close.
  double Visit(Point point, Point step = {}) {
    double metres = 0;
    double departure = 0;
    double arrival = 0;
    GeographicLib::Geodesic::WGS84().Inverse(place_.point_.y, place_.point_.x, point.y, point.x,
                                             metres, departure, arrival);
    best_ = std::min(best_, metres);
    // The radii of the parallel and of the meridian's curvature, as parts of the equatorial radius.
    const double parallel = Reduced(point.y).cos;
    const double squared = 1 - kEccentricitySquared * parallel * parallel;
    const double meridian = squared * std::sqrt(squared) / kAxisRatio;
    const double east = step.x * parallel;
    const double north = step.y * meridian;
    return metres * (east * std::sin(arrival * kDegree) + north * std::cos(arrival * kDegree));
  }

 private:
  void Edge(Point a, Point b, double least) {
    if (least >= best_ || best_ <= enough_) return;
    const double degrees = std::max(std::abs(b.x - a.x), std::abs(b.y - a.y));
    // From a pole, only the latitude counts. No bound could prune an edge that circles it.
    if (std::abs(place_.point_.y) == 90) {
      Visit({place_.point_.x, a.y});
      Visit({place_.point_.x, b.y});
      return;
    }
    if (degrees <= kPieceDegrees) return Piece(a, b, degrees);
    const Point middle = Along(a, b, 0.5);
    const double first = place_.LeastMetresTo(Rectangle::Around(a, middle));
    const double second = place_.LeastMetresTo(Rectangle::Around(middle, b));
    if (first <= second) Edge(a, middle, first);
    Edge(middle, b, second);
    if (first > second) Edge(a, middle, first);
  }

  // Finds where the rate is zero by false position, in the Illinois variant.
  void Piece(Point a, Point b, double degrees) {
    const Point step{b.x - a.x, b.y - a.y};
    double older_rate = Visit(a, step);
    if (a == b) return;
    double newer_rate = Visit(b, step);
    if (older_rate >= 0 || newer_rate <= 0) return;
    const double tolerance = kToleranceMetres / (degrees * kDegree * kEquatorialMetres);
    double older = 0;
    double newer = 1;
    for (int i = 0; i < kMaxSteps && best_ > enough_; ++i) {
      const double next = std::lerp(older, newer, older_rate / (older_rate - newer_rate));
      if (std::abs(next - newer) < tolerance) return;
      const double rate = Visit(Along(a, b, next), step);
      if (rate == 0) return;
      if ((rate < 0) == (newer_rate < 0)) {
        older_rate /= 2;
      } else {
        older = newer;
        older_rate = newer_rate;
      }
      newer = next;
      newer_rate = rate;
    }
  }

  const Place& place_;
  double best_;
  const double enough_;
};

Result<Place> Place::Make(const Shape& shape) {
  if (shape.points.size() != 1) return Invalid("metres can only be measured from a single point");
  const Point point = shape.points[0];
  if (!(std::abs(point.x) <= 180)) {
    return Invalid("longitude {} is not between -180 and 180", point.x);
  }
  if (!(std::abs(point.y) <= 90)) {
    return Invalid("latitude {} is not between -90 and 90; the longitude comes first", point.y);
  }
  return Place(point);
}

Place::Angle Place::Reduced(double latitude) {
  const double sin = kAxisRatio * std::sin(latitude * kDegree);
  const double cos = std::cos(latitude * kDegree);
  const double scale = 1 / std::sqrt(sin * sin + cos * cos);
  return {sin * scale, cos * scale};
}

double Place::ArcTo(const Rectangle& box) const {
  // At any latitude, the nearest point is on the meridian of the box that is fewest degrees away.
  double offset = point_.x - (box.low.x + box.high.x) / 2;
  if (std::abs(offset) > 180) offset = std::remainder(offset, 360);
  const double gap = std::max(0.0, std::abs(offset) - (box.high.x - box.low.x) / 2) * kDegree;
  // The place, with that meridian in the plane of `toward` and the axis.
  const double toward = latitude_.cos * std::cos(gap);
  const double aside = latitude_.cos * std::sin(gap);
  const Angle south = Reduced(box.low.y);
  const Angle north = box.high.y == box.low.y ? south : Reduced(box.high.y);
  if (toward > 0 && toward * south.sin < latitude_.sin * south.cos &&
      toward * north.sin > latitude_.sin * north.cos) {
    return std::atan2(aside, std::sqrt(toward * toward + latitude_.sin * latitude_.sin));
  }
  const auto squared_chord = [&](Angle end) {
    const double out = end.cos - toward;
    const double up = end.sin - latitude_.sin;
    return out * out + up * up + aside * aside;
  };
  const double chord = std::sqrt(std::min(squared_chord(south), squared_chord(north)));
  return 2 * std::asin(std::min(1.0, chord / 2));
}

double Place::LeastMetresTo(const Rectangle& box) const {
  const auto clamp = [](Point p) {
    return Point{std::clamp(p.x, -kMaxLongitude, kMaxLongitude), std::clamp(p.y, -90.0, 90.0)};
  };
  return std::max(0.0, kPolarMetres * ArcTo({clamp(box.low), clamp(box.high)}) - kSlackMetres);
}

bool Place::IsIn(const Shape& shape) const {
  return std::ranges::any_of(kTurns, [&](double turn) {
    return Covers(shape, {point_.x + turn, point_.y});
  });
}

double Place::MetresTo(const Shape& shape) const {
  if (IsIn(shape)) return 0;
  Search search(*this, kInfinity, 0);
  if (shape.points.size() > 2) {
    // Starting from a near corner prunes most edges.
    Point nearest{};
    double least = kInfinity;
    for (const Point point : shape.points) {
      const double arc = ArcTo({point, point});
      if (arc >= least) continue;
      least = arc;
      nearest = point;
    }
    search.Visit(nearest);
  }
  return search.Run(shape);
}

bool Place::Reaches(const Shape& shape, double metres) const {
  const Point first = shape.points[0];
  if (kEquatorialMetres * ArcTo({first, first}) + kSlackMetres <= metres) return true;
  return IsIn(shape) ||
         Search(*this, std::nextafter(metres, kInfinity), metres).Run(shape) <= metres;
}

std::vector<Bounds> Place::Windows(double metres) const {
  constexpr double kPole = std::numbers::pi / 2;
  const auto degrees = [&](double reduced) {
    if (std::abs(reduced) >= kPole) return std::copysign(90.0, reduced);
    return std::atan2(std::sin(reduced), kAxisRatio * std::cos(reduced)) / kDegree;
  };
  const double arc = (metres + kSlackMetres) / kPolarMetres;
  const double latitude = std::atan2(latitude_.sin, latitude_.cos);
  const auto window = [&](double west, double east) {
    return Bounds{.empty = false,
                  .low = {std::max(west, -kMaxLongitude), degrees(latitude - arc)},
                  .high = {std::min(east, kMaxLongitude), degrees(latitude + arc)}};
  };
  if (std::abs(latitude) + arc >= kPole) return {window(-kMaxLongitude, kMaxLongitude)};
  const double reach = std::asin(std::min(1.0, std::sin(arc) / latitude_.cos)) / kDegree;
  std::vector<Bounds> windows;
  for (const double turn : kTurns) {
    const double centre = point_.x + turn;
    if (std::abs(centre) - reach > kMaxLongitude) continue;
    windows.push_back(window(centre - reach, centre + reach));
  }
  return windows;
}

}  // namespace stele::geometry
