// What is a shape, in each format.
#include <fmt/format.h>

#include <thread>

#include "geometry/shape.h"
#include "geometry/shapes.h"
#include "support/assertions.h"

namespace stele::geometry {
namespace {

std::string Describe(const Bounds& bounds) {
  if (bounds.empty) return "empty";
  return fmt::format("{}, {}", fmt::join(std::span(bounds.low).first(bounds.dimensions), " "),
                     fmt::join(std::span(bounds.high).first(bounds.dimensions), " "));
}

// The same shape, as GEOS writes it in the other formats.
std::vector<std::string> Spellings(const std::string& wkt) {
  const GeosGeometry geometry = FromWkt(wkt);
  GEOSSetSRID_r(Geos(), geometry.get(), 4326);
  std::vector<std::string> spellings;
  GEOSWKBWriter* wkb = GEOSWKBWriter_create_r(Geos());
  for (const int order : {GEOS_WKB_XDR, GEOS_WKB_NDR}) {
    GEOSWKBWriter_setByteOrder_r(Geos(), wkb, order);
    GEOSWKBWriter_setIncludeSRID_r(Geos(), wkb, static_cast<char>(order == GEOS_WKB_NDR));
    for (const auto write : {GEOSWKBWriter_write_r, GEOSWKBWriter_writeHEX_r}) {
      size_t size = 0;
      unsigned char* bytes = write(Geos(), wkb, geometry.get(), &size);
      spellings.emplace_back(bytes, bytes + size);
      GEOSFree_r(Geos(), bytes);
    }
  }
  GEOSWKBWriter_destroy_r(Geos(), wkb);
  GEOSGeoJSONWriter* json = GEOSGeoJSONWriter_create_r(Geos());
  char* text = GEOSGeoJSONWriter_writeGeometry_r(Geos(), json, geometry.get(), 1);
  spellings.emplace_back(text);
  GEOSFree_r(Geos(), text);
  GEOSGeoJSONWriter_destroy_r(Geos(), json);
  return spellings;
}

#define ONE "000000000000F03F"
#define TWO "0000000000000040"
#define NOT_A_NUMBER "000000000000F87F"

TEST(Formats, Accepts) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"POINT(1 2)", "1 2, 1 2"},
      {"\xEF\xBB\xBF \tpoint\n( +1  .5 )\r\n", "1 0.5, 1 0.5"},
      {"SRID=4326;Point(1e3 -2.)", "1000 -2, 1000 -2"},
      {"POINTZ(1 2 3)", "1 2, 1 2"},
      {"POINT M (1 2 NaN)", "1 2, 1 2"},
      {"POINT zm(1 2 3 4)", "1 2, 1 2"},
      {"LINESTRING(1 2 9,3 0 9)", "1 0, 3 2"},
      {"POINT Z EMPTY", "empty"},
      {"POLYGON(EMPTY)", "empty"},
      {"MULTIPOINT(1 2,(3 4),EMPTY)", "1 2, 3 4"},
      {"MULTIPOLYGON(EMPTY,((0 0,2 2,2 0,0 2,0 0)))", "0 0, 2 2"},
      {"GEOMETRYCOLLECTION(POINT EMPTY,GEOMETRYCOLLECTION EMPTY)", "empty"},
      {"GEOMETRYCOLLECTIONM(POINTM(1 2 3))", "1 2, 1 2"},
      {"BOX(1)", "1, 1"},
      {"box ( 1 2 3 , 4 5 6 )", "1 2 3, 4 5 6"},
      {"BOX3D(1 2 3,4 5 6)", "1 2 3, 4 5 6"},
      {"BOX(1 2 3 4 5 6 7 8)", "1 2 3 4 5 6 7 8, 1 2 3 4 5 6 7 8"},
      {"\\x0101000000000000000000f03f" TWO "\n", "1 2, 1 2"},
      {"01E9030000" ONE TWO TWO, "1 2, 1 2"},
      {"01D1070000" ONE TWO TWO, "1 2, 1 2"},
      {"01B90B0000" ONE TWO TWO TWO, "1 2, 1 2"},
      {"01010000E0E6100000" ONE TWO TWO TWO, "1 2, 1 2"},
      {"0101000000" NOT_A_NUMBER NOT_A_NUMBER, "empty"},
      {"000000000400000001"
       "0101000000" ONE TWO,
       "1 2, 1 2"},
      {R"({"coordinates":[1,2.5,9],"bbox":[0,0,9,9],"type":"Point"})", "1 2.5, 1 2.5"},
      {R"({"type":"Point","coordinates":[]})", "empty"},
      {R"({"type":"Feature","geometry":null})", "empty"},
      {R"({"type":"FeatureCollection","features":[
           {"type":"Feature","geometry":{"type":"Point","coordinates":[1,2]}},
           {"type":"Feature","geometry":{"type":"Point","coordinates":[3,4]}}]})",
       "1 2, 3 4"},
  };
  for (const auto& [value, expected] : cases) {
    Bounds bounds;
    EXPECT_OK(Measure(value, bounds)) << value;
    EXPECT_EQ(Describe(bounds), expected) << value;
  }
}

TEST(Formats, Refuses) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"", "the value is empty"},
      {" \n", "the value is blank"},
      {"Paris", "expected a shape in WKT, WKB or GeoJSON"},
      {"POINTS(1 2)", "expected a shape"},
      {"POINTEMPTY", "expected a shape"},
      {"CIRCULARSTRING(0 0,1 1,2 0)", "not supported"},
      {"POINT(1,2)", "at byte 8: expected a number"},
      {"POINT(1-2)", "expected a number"},
      {"POINT(+-1 2)", "expected a number"},
      {"POINT(1 2", "ends too soon"},
      {"POINT(1 2) x", "at byte 12: there is text after the shape"},
      {"POINT(nan 2)", "not a finite number"},
      {"POINT(1 1e999)", "out of range"},
      {"POINT(1 2 3 4 5)", "expected ',' or ')'"},
      {"POINT Z(1 2)", "more or fewer coordinates"},
      {"LINESTRING(0 0,1 1 2 2)", "more or fewer coordinates"},
      {"LINESTRING(0 0)", "at least 2 points"},
      {"POLYGON((0 0,1 0,1 1,0 1))", "must end at the point where it starts"},
      {"POLYGON((0 0,1 0,0 0))", "at least 4 points"},
      {"POLYGON(EMPTY,(0 0,1 0,1 1,0 0))", "cannot have a hole"},
      {"SRID=;POINT(1 2)", "SRID"},
      {"BOX(170 0,-170 1)", "antimeridian"},
      {"BOX(2,1)", "lower on every axis"},
      {"BOX(1 2,3)", "differ in dimensions"},
      {"BOX(1 2 3 4 5 6 7 8 9)", "at most 8"},
      {"BOX(0,inf)", "not a finite number"},
      {"0101000000" ONE, "end too soon"},
      {"0101000000" ONE TWO "00", "at byte 22: there are bytes after"},
      {"0101000000" ONE NOT_A_NUMBER, "not a finite number"},
      {"0102000000FFFFFFFF", "more than the bytes left"},
      {"010800000000000000", "not supported"},
      {"016300000000000000", "unknown type"},
      {"010500000001000000"
       "0101000000" ONE TWO,
       "wrong type"},
      {"010", "odd"},
      {"01zz", "hex digit"},
      {R"({"type":"Point","coordinates":[1,2]} {})", "bad JSON"},
      {R"({"coordinates":[1,2]})", "\"type\""},
      {R"({"type":"Circle"})", "Circle"},
      {R"({"type":"Point"})", "coordinates"},
      {R"({"type":"Point","coordinates":["1","2"]})", "only numbers"},
      {R"({"type":"LineString","coordinates":[[1,2],[3]]})", "position 2: a position needs"},
      {R"({"type":"Polygon","coordinates":[[1,2],[3,4]]})", "not nested"},
      {R"({"type":"Feature"})", "geometry"},
  };
  Bounds bounds;
  for (const auto& [value, words] : cases) {
    EXPECT_ERROR(Measure(value, bounds), Code::kInvalidArgument, words) << value;
  }
  EXPECT_OK(MeasureAs(3, "BOX(1 2 3)", bounds));
  EXPECT_ERROR(MeasureAs(3, "POINT Z(1 2 3)", bounds), Code::kInvalidArgument,
               "has 2 dimensions, not 3");
}

TEST(Formats, RoundsNumbersCorrectly) {
  std::mt19937_64 random(6);
  for (int i = 0; i < 20000; ++i) {
    std::string number = std::to_string(random() >> (random() % 64));
    number.insert(random() % (number.size() + 1), ".");
    ASSERT_EQ(BoundsOf("BOX(-" + number + ")").low[0], -std::stod(number)) << number;
  }
}

TEST(Formats, LimitsNesting) {
  const std::array<std::string_view, 3> cases[] = {
      {"GEOMETRYCOLLECTION(", "MULTIPOINT(1 2)", ")"},
      {"010700000001000000", "0101000000" ONE TWO, ""},
      {R"({"type":"GeometryCollection","geometries":[)", R"({"type":"Point","coordinates":[1,2]})",
       "]}"},
  };
  for (const auto& [open, core, close] : cases) {
    std::string value(core);
    Bounds bounds;
    for (size_t depth = 1; depth <= kMaxShapeDepth + 1; ++depth) {
      EXPECT_OK(Measure(value, bounds));
      value.insert(0, open).append(close);
    }
    EXPECT_ERROR(Measure(value, bounds), Code::kInvalidArgument, "nested more than 32");
  }
}

TEST(Formats, Agree) {
  GridShapes shapes(1);
  for (int i = 0; i < 500; ++i) {
    const std::string wkt = shapes.Any();
    SCOPED_TRACE(wkt);
    Shape expected;
    ASSERT_OK(Parse(wkt, expected));
    for (const std::string& value : Spellings(wkt)) {
      Shape shape;
      ASSERT_OK(Parse(value, shape));
      ASSERT_TRUE(shape.points == expected.points);
      ASSERT_TRUE(std::ranges::equal(shape.parts, expected.parts, [](Part a, Part b) {
        return a.kind == b.kind && a.end == b.end;
      }));
      ASSERT_EQ(Describe(BoundsOf(value)), Describe(expected.bounds));
    }
  }
}

TEST(Formats, DamagedValuesAreRefusedOrUnderstood) {
  GridShapes shapes(2);
  const char* const triangle = "POLYGON((0 0,6 1,3 6,0 0))";
  const auto intersects = *MakeTest(Filter::Kind::kIntersects, triangle);
  const auto within = *MakeTest(Filter::Kind::kWithin, triangle);
  const auto plane = *Ruler::Make(triangle, false);
  const auto globe = *Ruler::Make("POINT(3 3)", true);
  for (int i = 0; i < 200; ++i) {
    const std::string wkt = shapes.Any();
    std::vector<std::string> values = Spellings(wkt);
    values.push_back(wkt);
    for (const std::string& whole : values) {
      Bounds bounds;
      const std::vector<char> cut(whole.data(), whole.data() + shapes.Below(whole.size()));
      ASSERT_FALSE(Measure({cut.data(), cut.size()}, bounds).ok()) << wkt;
      for (int j = 0; j < 10; ++j) {
        std::string value = whole;
        value[shapes.Below(value.size())] = static_cast<char>(shapes.Below(256));
        const bool has_points = Measure(value, bounds).ok() && !bounds.empty;
        const std::optional<double> distance = plane->DistanceTo(value);
        ASSERT_EQ(distance.has_value(), has_points);
        const bool meets = intersects->Passes(value);
        const bool inside = within->Passes(value);
        ASSERT_TRUE(has_points || (!meets && !inside));
        if (distance) {
          ASSERT_GE(*distance, plane->LeastDistanceTo(bounds));
        }
        if (const auto metres = globe->DistanceTo(value)) {
          ASSERT_GE(*metres, globe->LeastDistanceTo(bounds));
        }
      }
    }
  }
}

TEST(Formats, TheDestructorOfAThreadLocalCanReadGeoJson) {
  struct Farewell {
    static std::string Read() {
      Bounds bounds;
      EXPECT_OK(Measure(R"({"type": "Point", "coordinates": [1, 2]})", bounds));
      return Describe(bounds);
    }
    std::string& last;
    ~Farewell() { last = Read(); }
  };
  std::string last;
  std::thread([&last] {
    thread_local const Farewell farewell{last};
    EXPECT_EQ(Farewell::Read(), "1 2, 1 2");
  }).join();
  EXPECT_EQ(last, "1 2, 1 2");
}

}  // namespace
}  // namespace stele::geometry
