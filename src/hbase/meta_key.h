// The order of hbase:meta's rows.
#pragma once

#include <compare>
#include <string_view>

namespace stele::hbase {

// A row key, or a bound, cut at its first and last commas and compared part by part. As plain
// bytes, the region that starts at `a!` would come before the one that starts at `a`.
struct MetaKey {
  std::string_view table;
  bool is_region = false;  // If not, it has no comma, and names the row of a table's state.
  std::string_view start;
  std::string_view id;

  // Refers to `row`.
  static MetaKey Of(std::string_view row) {
    const size_t first = row.find(',');
    if (first == std::string_view::npos) return {.table = row};
    const size_t last = row.rfind(',');
    if (last == first) return {row.substr(0, first), true, row.substr(first + 1), {}};
    return {row.substr(0, first), true, row.substr(first + 1, last - first - 1),
            row.substr(last + 1)};
  }

  std::strong_ordering operator<=>(const MetaKey&) const = default;
};

}  // namespace stele::hbase
