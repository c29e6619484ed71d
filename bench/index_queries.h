// The queries that every subject gets, and how their answers are compared.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "index_data.h"
#include "stele/types.h"

namespace stele::bench {

inline constexpr uint32_t kNearestRows = 10;

struct Query {
  enum class Test : uint8_t { kIntersects, kNearest, kValues };

  Test test = Test::kIntersects;
  std::string shape;  // In WKB.
  Point place;        // For kNearest, the same.
  KeyRange values;
};

// The query with that number, for a table of that many rows. `kind` is one of:
//   window-P       a square of P% of the map, anywhere on it
//   point-hit      a vertex of a road
//   point-miss     by turns beside a road and anywhere
//   nearest        from such a place
//   mix            70% points, 25% nearest and 5% windows of 0.0002%, at Zipfian vertices
//   equal          a row's token
//   prefix         its first five digits
//   range          a ten-thousandth of all tokens
Query QueryOf(std::string_view kind, uint32_t number, uint32_t rows);

// Sums up the rows that queries return, in whatever order.
class Answers {
 public:
  void Add(const Query& query, uint64_t row, std::string_view value);
  void AddCount(uint64_t rows);
  void EndQuery();

  // For Meter::Report.
  std::string Members() const;

 private:
  uint64_t rows_ = 0;
  uint64_t checksum_ = 0;
  std::vector<std::pair<double, uint64_t>> nearest_;  // Squared distances, and hashes.
};

}  // namespace stele::bench
