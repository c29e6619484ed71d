// Predicates and distances in the plane, and among boxes.
#include "geometry/plane.h"

#include <cmath>

#include "geometry/shapes.h"
#include "support/assertions.h"

namespace stele::geometry {
namespace {

constexpr auto kIntersects = Filter::Kind::kIntersects;
constexpr auto kWithin = Filter::Kind::kWithin;

TEST(Plane, AgreesWithGeosOnValidShapes) {
  GridShapes shapes(3);
  std::vector<std::pair<std::string, GeosGeometry>> valid;
  while (valid.size() < 250) {
    const std::string wkt = shapes.Homogeneous();
    const GeosGeometry geometry = FromWkt(wkt);
    if (GEOSisValid_r(Geos(), geometry.get()) == 1) valid.emplace_back(wkt, geometry);
  }
  for (const auto& [region, a] : valid) {
    const auto intersects = *MakeTest(kIntersects, region);
    const auto within = *MakeTest(kWithin, region);
    const auto ruler = *Ruler::Make(region, false);
    for (const auto& [value, b] : valid) {
      ASSERT_EQ(intersects->Passes(value), GEOSIntersects_r(Geos(), b.get(), a.get()) == 1)
          << value << " and " << region;
      ASSERT_EQ(within->Passes(value), GEOSWithin_r(Geos(), b.get(), a.get()) == 1)
          << value << " in " << region;
      double expected = 0;
      GEOSDistance_r(Geos(), a.get(), b.get(), &expected);
      const double distance = ruler->DistanceTo(value).value_or(-1);
      ASSERT_NEAR(distance, expected, 1e-12) << value << " to " << region;
      ASSERT_GE(distance, ruler->LeastDistanceTo(BoundsOf(value)));
    }
  }
}

TEST(Plane, AnswersDoNotDependOnEarlierOnesEvenForInvalidShapes) {
  GridShapes shapes(4);
  for (int i = 0; i < 150; ++i) {
    const std::string region = shapes.Any();
    for (const auto kind : {kIntersects, kWithin}) {
      const auto used = *MakeTest(kind, region);
      for (int j = 0; j < 10; ++j) {
        const std::string value = shapes.Any();
        ASSERT_EQ(used->Passes(value), (*MakeTest(kind, region))->Passes(value))
            << value << " and " << region;
      }
    }
  }
}

TEST(Plane, RelatesCollectionsInvalidPolygonsAndBoxes) {
  enum Relation : uint8_t { kApart, kMeets, kInside };
  const char* const halves =
      "GEOMETRYCOLLECTION(POLYGON((0 0,2 0,2 2,0 2,0 0)),POLYGON((2 0,4 0,4 2,2 2,2 0)))";
  const char* const overlap = "MULTIPOLYGON(((0 0,3 0,3 3,0 3,0 0)),((1 1,4 1,4 4,1 4,1 1)))";
  const char* const mixed =
      "GEOMETRYCOLLECTION(POLYGON((0 0,2 0,2 2,0 2,0 0)),LINESTRING(2 1,5 1),POINT(9 9))";
  const char* const bow_tie = "POLYGON((0 0,4 4,4 0,0 4,0 0))";
  const std::tuple<const char*, Relation, const char*> cases[] = {
      {"LINESTRING(1 1,3 1)", kInside, halves},
      {"POINT(2 1)", kInside, halves},
      {"POINT(2 0)", kMeets, halves},
      {"POINT(2 2)", kInside, overlap},
      {overlap, kInside, overlap},
      {"LINESTRING(1 1,4 1)", kInside, mixed},
      {"LINESTRING(1 1,6 1)", kMeets, mixed},
      {"MULTIPOINT(0 0,9 9)", kInside, mixed},
      {"POINT(8 8)", kApart, mixed},
      {mixed, kInside, mixed},
      {"POINT(1 2)", kInside, bow_tie},
      {"POINT(2 1)", kApart, bow_tie},
      {bow_tie, kApart, "POINT(2 1)"},
      {bow_tie, kMeets, "POINT(1 2)"},
      {bow_tie, kInside, "POLYGON((0 0,4 0,5 2,4 4,0 4,0 0))"},
      {"LINESTRING(1 1,1 1)", kInside, "LINESTRING(0 0,2 2)"},
      {"POINT EMPTY", kApart, "BOX(-inf -inf,inf inf)"},
      {"POINT(0 0)", kApart, "POLYGON EMPTY"},
      {"no shape", kApart, "BOX(0 0,1 1)"},
      {"BOX(1 1,2 2)", kInside, "POLYGON((0 0,9 0,0 9,0 0))"},
      {"BOX(0 0,2 2)", kInside, "BOX(0 0,2 2)"},
      {"LINESTRING(0 0,2 0,2 2)", kMeets, "BOX(0 0,2 2)"},
      {"POINT(1 0)", kInside, "BOX(0 0,2 0)"},
      {"POINT(2 0)", kMeets, "BOX(0 0,2 0)"},
      {"LINESTRING(0 3,3 0)", kApart, "BOX(2 2,inf inf)"},
      {"LINESTRING(0 4,4 0)", kMeets, "BOX(2 2,inf inf)"},
      {"LINESTRING(-1e308 -1e308,1e308 1e308)", kMeets, "POINT(5e307 5e307)"},
      {"LINESTRING(-1e308 -1e308,1e308 1e308)", kApart, "POINT(5e307 4e307)"},
      {"BOX(1 1 1)", kInside, "BOX(0 0 -inf,2 2 inf)"},
      {"BOX(1 1 2)", kMeets, "BOX(0 0 0,2 2 2)"},
      {"BOX(1 1 2)", kInside, "BOX(0 0 2,2 2 2)"},
      {"BOX(1 1 3)", kApart, "BOX(0 0 0,2 2 2)"},
      {"POINT Z(1 1 1)", kApart, "BOX(0 0 0,2 2 2)"},
      {"BOX(1,3)", kMeets, "BOX(0,2)"},
  };
  for (const auto& [value, relation, region] : cases) {
    SCOPED_TRACE(fmt::format("{} and {}", value, region));
    EXPECT_EQ((*MakeTest(kIntersects, region))->Passes(value), relation != kApart);
    EXPECT_EQ((*MakeTest(kWithin, region))->Passes(value), relation == kInside);
  }
  EXPECT_TRUE((*MakeTest(kWithin, "POINT EMPTY"))->windows().empty());
  EXPECT_ERROR(MakeTest(kWithin, "BOX(inf,inf)"), Code::kInvalidArgument, "finite");
}

TEST(Plane, SideIsExactWhereRoundingWouldErr) {
  const double step = std::ldexp(1.0, -53);
  for (int i = 0; i < 32; ++i) {
    for (int j = 0; j < 32; ++j) {
      ASSERT_EQ(Side({0.5 + i * step, 0.5 + j * step}, {12, 12}, {24, 24}), (j > i) - (j < i));
    }
  }
}

TEST(Plane, MeasuresBetweenBoxes) {
  const auto ruler = *Ruler::Make("BOX(0 0 0,1 1 1)", false);
  EXPECT_EQ(ruler->dimensions(), 3);
  EXPECT_EQ(ruler->DistanceTo("BOX(3 -3 7)"), 7);
  EXPECT_EQ(ruler->DistanceTo("BOX(1e300 0 0)"), 1e300);
  EXPECT_EQ(ruler->DistanceTo("POINT(0 0)"), std::nullopt);
  EXPECT_NEAR(ruler->LeastDistanceTo({3, false, {-kInfinity, 3, 0}, {kInfinity, kInfinity, 0}}), 2,
              1e-12);
  EXPECT_ERROR(Ruler::Make("POINT EMPTY", false), Code::kInvalidArgument, "empty");
}

}  // namespace
}  // namespace stele::geometry
