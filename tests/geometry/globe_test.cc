// Distances in metres.
#include <GeographicLib/Geodesic.hpp>
#include <cmath>

#include "geometry/plane.h"
#include "geometry/shapes.h"
#include "support/assertions.h"

namespace stele::geometry {
namespace {

constexpr auto kWithinMetres = Filter::Kind::kWithinMetres;

double Geodesic(Point a, Point b) {
  double metres = 0;
  GeographicLib::Geodesic::WGS84().Inverse(a.y, a.x, b.y, b.x, metres);
  return metres;
}

// By brute force: samples the edge, then again and again around the best sample.
double SampledMetres(Point place, Point a, Point b) {
  double least = kInfinity;
  double best = 0.5;
  double reach = 0.5;
  for (int round = 0, samples = 100; round < 20; ++round, reach /= samples, samples = 3) {
    const double centre = best;
    for (int i = -samples; i <= samples; ++i) {
      const double t = std::clamp(centre + reach * i / samples, 0.0, 1.0);
      const double metres = Geodesic(place, {std::lerp(a.x, b.x, t), std::lerp(a.y, b.y, t)});
      if (metres >= least) continue;
      least = metres;
      best = t;
    }
  }
  return least;
}

std::optional<double> Metres(std::string_view place, std::string_view value) {
  return (*Ruler::Make(place, true))->DistanceTo(value);
}

TEST(Globe, KnownDistances) {
  constexpr double kDegreeOfEquator = 111319.4908;
  constexpr double kLastDegreeOfMeridian = 111693.8649;
  const std::tuple<const char*, const char*, double> cases[] = {
      {"POINT(0 0)", "POINT(0 90)", 10001965.7293},
      {"POINT(0 0)", "POINT(180 0)", 20003931.4586},
      {"POINT(179.5 0)", "POINT(-179.5 0)", kDegreeOfEquator},
      {"POINT(-10 0)", "POINT(351 0)", kDegreeOfEquator},
      {"POINT(180 0)", "LINESTRING(179 -5,-179 -5,-179 5)", kDegreeOfEquator},
      {"POINT(-175 0)", "BOX(170 -1,190 1)", 0},
      {"POINT(0 0)", "POLYGON((-9 -9,9 -9,9 9,-9 9,-9 -9),(-1 -5,2 -5,2 5,-1 5,-1 -5))",
       kDegreeOfEquator},
      {"POINT(30 90)", "POINT(-100 90)", 0},
      {"POINT(30 90)", "LINESTRING(-180 89,180 89)", kLastDegreeOfMeridian},
      {"POINT(0 -89)", "BOX(170 -90,175 -80)", kLastDegreeOfMeridian},
  };
  for (const auto& [place, value, metres] : cases) {
    EXPECT_NEAR(Metres(place, value).value_or(-1), metres, 1e-3) << place << " to " << value;
  }
}

TEST(Globe, WhatIsOffTheGlobeIsNearNothing) {
  const auto anywhere = *MakeTest(kWithinMetres, "POINT(0 0)", 1e300);
  EXPECT_TRUE(anywhere->Passes("POINT(-540 90)"));
  for (const char* value : {"POINT(541 0)", "LINESTRING(0 0,0 91)", "POINT EMPTY", "BOX(0 0 0)"}) {
    EXPECT_FALSE(anywhere->Passes(value)) << value;
    EXPECT_EQ(Metres("POINT(0 0)", value), std::nullopt) << value;
  }
  const Bounds everything{2, false, {-kInfinity, -kInfinity}, {kInfinity, kInfinity}};
  EXPECT_EQ((*Ruler::Make("POINT(5 5)", true))->LeastDistanceTo(everything), 0);
}

TEST(Globe, RefusesBadQueries) {
  constexpr Code kInvalid = Code::kInvalidArgument;
  EXPECT_ERROR(MakeTest(kWithinMetres, "POINT(181 0)", 1), kInvalid, "longitude 181");
  EXPECT_ERROR(MakeTest(kWithinMetres, "POINT(0 -91)", 1), kInvalid, "latitude -91");
  EXPECT_ERROR(MakeTest(kWithinMetres, "POINT(0 0)", -1), kInvalid, "not negative");
  EXPECT_ERROR(MakeTest(kWithinMetres, "POINT(0 0)", std::nan("")), kInvalid, "finite");
  EXPECT_ERROR(Ruler::Make("LINESTRING(0 0,1 1)", true), kInvalid, "single point");
}

TEST(Globe, EdgesAreMeasuredWellAndBoundsHideNothing) {
  std::mt19937 random(5);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  // Often at a limit, or close to one.
  const auto coordinate = [&](double limit) {
    const double inset =
        std::array{0.0, between(0, 0.01), between(0, limit), between(0, limit)}[random() % 4];
    return random() % 2 == 0 ? limit - inset : inset - limit;
  };
  const auto near = [&](Point point) {
    const double reach = std::pow(10, between(-6, 2.2));
    return Point{std::clamp(point.x + between(-reach, reach), -540.0, 540.0),
                 std::clamp(point.y + between(-reach, reach), -90.0, 90.0)};
  };
  for (int i = 0; i < 1500; ++i) {
    const Point place{coordinate(180), coordinate(90)};
    const Point a = near({place.x + 180 * (static_cast<int>(random() % 5) - 2), place.y});
    const Point b = i % 3 == 0 ? a : near(a);
    const std::string origin = fmt::format("POINT({} {})", place.x, place.y);
    const std::string value = fmt::format("LINESTRING({} {},{} {})", a.x, a.y, b.x, b.y);
    SCOPED_TRACE(fmt::format("{} to {}", origin, value));

    const auto ruler = *Ruler::Make(origin, true);
    const double metres = ruler->DistanceTo(value).value_or(-1);
    ASSERT_NEAR(metres, a == b ? Geodesic(place, a) : SampledMetres(place, a, b), 1e-3);
    const Bounds bounds = BoundsOf(value);
    ASSERT_LE(ruler->LeastDistanceTo(bounds), metres);
    if (a == b) {
      ASSERT_GE(ruler->LeastDistanceTo(bounds), metres * 0.9966 - 1e-5);
    }

    const auto just = *MakeTest(kWithinMetres, origin, metres);
    ASSERT_TRUE(just->Passes(value));
    ASSERT_LE(just->windows().size(), 4);
    ASSERT_TRUE(std::ranges::any_of(just->windows(), [&](auto& w) { return Meet(w, bounds); }));
    if (metres > 0) {
      ASSERT_FALSE((*MakeTest(kWithinMetres, origin, std::nextafter(metres, 0)))->Passes(value));
    }
  }
}

}  // namespace
}  // namespace stele::geometry
