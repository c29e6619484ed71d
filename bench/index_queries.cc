#include "index_queries.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>

namespace stele::bench {
namespace {

constexpr std::string_view kWindow = "window-";
constexpr double kPopularPlaces = 100'000;

double SideOf(double percent) { return kMapSide * std::sqrt(percent / 100); }

Point CornerFor(double side, Draws& draws) {
  return {kMapCorner.x + (kMapSide - side) * draws.Next(),
          kMapCorner.y + (kMapSide - side) * draws.Next()};
}

Query NearestTo(Point place) { return {Query::Test::kNearest, WkbOf(place), place}; }

Query Among(KeyRange values) { return {.test = Query::Test::kValues, .values = std::move(values)}; }

Query Mixed(Draws& draws, uint32_t rows) {
  const auto rank = static_cast<uint64_t>(std::pow(kPopularPlaces, draws.Next()));
  const Point place = SegmentOf(static_cast<uint32_t>(Mix(rank) % rows), rows).from;
  const double pick = draws.Next();
  if (pick < 0.7) return {.shape = WkbOf(place)};
  if (pick < 0.95) return NearestTo(place);
  const double side = SideOf(0.0002);
  return {.shape = WkbOfSquare({place.x - side / 2, place.y - side / 2}, side)};
}

// Segments that are nearest at a vertex that they share get the very same number.
double SquaredDistance(Point place, const Segment& segment) {
  const auto [from, to] = segment;
  const Point way{to.x - from.x, to.y - from.y};
  const double along =
      ((place.x - from.x) * way.x + (place.y - from.y) * way.y) / (way.x * way.x + way.y * way.y);
  Point nearest = along <= 0 ? from : to;
  if (along > 0 && along < 1) nearest = {from.x + along * way.x, from.y + along * way.y};
  const Point gap{place.x - nearest.x, place.y - nearest.y};
  return gap.x * gap.x + gap.y * gap.y;
}

}  // namespace

Query QueryOf(std::string_view kind, uint32_t number, uint32_t rows) {
  uint64_t seed = number;
  for (const char letter : kind) seed = Mix(seed) + static_cast<uint8_t>(letter);
  Draws draws(Draws::kQuery, seed);
  if (kind == "mix") return Mixed(draws, rows);
  if (kind.starts_with(kWindow)) {
    const double side = SideOf(std::stod(std::string(kind.substr(kWindow.size()))));
    return {.shape = WkbOfSquare(CornerFor(side, draws), side)};
  }

  const uint32_t row = draws.Below(rows);
  if (kind == "equal") return Among(KeyRange::Only(TokenOf(Mix(row))));
  if (kind == "prefix") return Among(KeyRange::Prefix(TokenOf(Mix(row)).substr(0, 5)));
  if (kind == "range") {
    constexpr uint64_t kWidth = UINT64_MAX / 10'000;
    const uint64_t start = std::min(Mix(row), UINT64_MAX - kWidth);
    return Among({TokenOf(start), TokenOf(start + kWidth)});
  }

  const Point vertex = SegmentOf(row, rows).from;
  if (kind == "point-hit") return {.shape = WkbOf(vertex)};
  const Point place =
      number % 2 == 0 ? Point{vertex.x + 0.001 * draws.Around(), vertex.y + 0.001 * draws.Around()}
                      : CornerFor(0, draws);
  if (kind == "point-miss") return {.shape = WkbOf(place)};
  if (kind == "nearest") return NearestTo(place);
  throw std::runtime_error(fmt::format("no query '{}'", kind));
}

void Answers::Add(const Query& query, uint64_t row, std::string_view value) {
  uint64_t hash = row;
  for (size_t end = value.size(); end >= sizeof hash; end -= sizeof hash) {
    uint64_t word = 0;
    std::memcpy(&word, value.data() + end - sizeof word, sizeof word);
    hash = hash * 31 + word;
  }
  ++rows_;
  if (query.test == Query::Test::kNearest) {
    nearest_.emplace_back(SquaredDistance(query.place, SegmentIn(value)), Mix(hash));
  } else {
    checksum_ += Mix(hash);
  }
}

void Answers::AddCount(uint64_t rows) {
  rows_ += rows;
  checksum_ += rows;
}

// A subject may choose among rows that tie for the last place, so only their distance counts.
void Answers::EndQuery() {
  if (!nearest_.empty()) {
    const double farthest = std::ranges::max(nearest_).first;
    for (const auto& [distance, hash] : nearest_) {
      checksum_ += distance < farthest ? hash : std::bit_cast<uint64_t>(distance);
    }
    nearest_.clear();
  }
  checksum_ = Mix(checksum_);
}

std::string Answers::Members() const {
  return fmt::format(R"(, "rows": {}, "checksum": {})", rows_, checksum_);
}

}  // namespace stele::bench
