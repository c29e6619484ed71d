#include "index_data.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <initializer_list>
#include <numbers>
#include <stdexcept>

namespace stele::bench {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint32_t kSegmentsPerRoad = 8;
constexpr double kTowns = 300;
constexpr double kShareInTowns = 0.75;
// A prime above any count of rows, so that multiplying by it permutes them.
constexpr uint64_t kScatter = 2'654'435'761;
constexpr uint32_t kWords = 100'000;

struct Road {
  Point start;
  double heading = 0;
  double step = 0;  // From one vertex to the next.
  double bend = 0;  // How far a vertex may stray, in steps.
};

Point PlaceWithin(double margin, Draws& draws) {
  const double side = kMapSide - 2 * margin;
  return {kMapCorner.x + margin + side * draws.Next(), kMapCorner.y + margin + side * draws.Next()};
}

// A town's streets are short and lie on its grid. A country road is longer, and winds.
Road RoadOf(uint32_t number) {
  using std::numbers::pi;
  Draws draws(Draws::kRoad, number);
  if (draws.Next() >= kShareInTowns) {
    return {PlaceWithin(0.05, draws), 2 * pi * draws.Next(), 0.001 + 0.004 * draws.Next(), 0.4};
  }
  const double pick = draws.Next();
  const double rank = std::floor(kTowns * pick * pick);
  const double share = std::sqrt((rank + 1) / kTowns) - std::sqrt(rank / kTowns);
  // So the middle of every town has 20 times the mean density.
  const double radius = kMapSide * std::sqrt(kShareInTowns * share / 20);
  Draws town(Draws::kTown, static_cast<uint64_t>(rank));
  const Point middle = PlaceWithin(0.5, town);
  return {{middle.x + radius * draws.Around(), middle.y + radius * draws.Around()},
          (town.Next() + draws.Below(4)) * pi / 2,
          0.0004 + 0.001 * draws.Next(),
          0.05};
}

// Six decimals, as TIGER has.
double Rounded(double degrees) { return std::round(degrees * 1e6) / 1e6; }

std::string Wkb(std::initializer_list<uint32_t> header, std::initializer_list<Point> points) {
  std::string wkb(1 + header.size() * sizeof(uint32_t) + points.size() * sizeof(Point), '\1');
  std::memcpy(&wkb[1], header.begin(), header.size() * sizeof(uint32_t));
  std::memcpy(&wkb[1 + header.size() * sizeof(uint32_t)], points.begin(),
              points.size() * sizeof(Point));
  return wkb;
}

}  // namespace

Segment SegmentOf(uint32_t row, uint32_t rows) {
  const auto piece = static_cast<uint32_t>(row * kScatter % rows);
  const uint32_t number = piece / kSegmentsPerRoad;
  const Road road = RoadOf(number);
  const Point step{road.step * std::cos(road.heading), road.step * std::sin(road.heading)};
  const auto vertex = [&](uint32_t along) {
    const double aside = road.bend * Draws(Draws::kBend, uint64_t{number} << 8 | along).Around();
    return Point{Rounded(road.start.x + along * step.x - aside * step.y),
                 Rounded(road.start.y + along * step.y + aside * step.x)};
  };
  return {vertex(piece % kSegmentsPerRoad), vertex(piece % kSegmentsPerRoad + 1)};
}

std::string WkbOf(Point point) { return Wkb({1}, {point}); }

std::string WkbOf(const Segment& segment) { return Wkb({2, 2}, {segment.from, segment.to}); }

std::string WkbOfSquare(Point corner, double side) {
  const Point far{corner.x + side, corner.y + side};
  return Wkb({3, 1, 5}, {corner, {far.x, corner.y}, far, {corner.x, far.y}, corner});
}

Segment SegmentIn(std::string_view wkb) {
  Segment segment;
  std::memcpy(&segment, wkb.substr(wkb.size() - sizeof segment).data(), sizeof segment);
  return segment;
}

std::string TokenOf(uint64_t number) { return fmt::format("{:016x}", number); }

IndexedCell CellOf(std::string_view payload, uint32_t row, uint32_t rows) {
  const auto word = [row] { return TokenOf(Mix(Mix(row) % kWords)).substr(0, 8); };
  const auto field = [row] { return std::string(Dataset::ValueOf(row, 0)); };
  if (payload == "wkb") return {"", WkbOf(SegmentOf(row, rows))};
  if (payload == "token") return {"", TokenOf(Mix(row))};
  if (payload == "field") return {"", field()};
  if (payload == "word") return {word(), field()};
  if (payload == "mark") return {word(), ""};
  if (payload != "wkt") throw std::runtime_error(fmt::format("no payload '{}'", payload));
  const auto [from, to] = SegmentOf(row, rows);
  return {"", fmt::format("LINESTRING({} {},{} {})", from.x, from.y, to.x, to.y)};
}

}  // namespace stele::bench
