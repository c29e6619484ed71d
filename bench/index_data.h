// The rows that the benchmarks of indexes store. All of it is computed from a row's number.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "dataset.h"

namespace stele::bench {

// Numbers from 0 up to 1. Each `purpose` and `number` has a sequence of its own.
class Draws {
 public:
  enum Purpose : uint8_t { kTown, kRoad, kBend, kQuery };

  Draws(Purpose purpose, uint64_t number) : state_(Mix(number << 8 | purpose)) {}

  double Next() { return static_cast<double>(Mix(state_ += 0x9e3779b97f4a7c15) >> 11) * 0x1p-53; }
  uint32_t Below(uint32_t end) { return static_cast<uint32_t>(Next() * end); }
  // From -1 to 1, and most often near 0.
  double Around() {
    const double first = Next();
    return first - Next();
  }

 private:
  uint64_t state_;
};

struct Point {
  double x = 0;
  double y = 0;
};

struct Segment {
  Point from;
  Point to;
};

// The map is a square, in degrees.
inline constexpr Point kMapCorner{-124, 32};
inline constexpr double kMapSide = 10;

// A piece of a road, on a map of that many. Neighbouring rows have nothing to do with each other.
Segment SegmentOf(uint32_t row, uint32_t rows);

// Little-endian.
std::string WkbOf(Point point);
std::string WkbOf(const Segment& segment);
std::string WkbOfSquare(Point corner, double side);
// REQUIRES: `wkb` is that of a segment.
Segment SegmentIn(std::string_view wkb);

// 16 hexadecimal digits, which sort as the numbers do.
std::string TokenOf(uint64_t number);

// The cell of a row that may be indexed.
struct IndexedCell {
  std::string qualifier;
  std::string value;
};

// `payload` is one of:
//   wkb, wkt  the row's segment
//   token     a value of 16 bytes that no other row has
//   field     a value of the engine's benchmark
//   word      the same, under one of 100,000 qualifiers
//   mark      such a qualifier, and no value
IndexedCell CellOf(std::string_view payload, uint32_t row, uint32_t rows);

}  // namespace stele::bench
