// Tests on cells, run where the data is.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "stele/types.h"

namespace stele {

// A place between two cells in scan order (row, family id, qualifier).
struct CellPosition {
  std::string row;
  std::string family;         // Empty: before the row's first cell.
  std::string qualifier;      // The place is just before this qualifier...
  bool after_family = false;  // ...unless this is set: then it is after the family's last cell.

  bool operator==(const CellPosition&) const = default;
};

// A tree of tests. The default passes every cell. Patterns are RE2, and match anywhere unless
// anchored. One that is valid UTF-8 reads its subject as UTF-8 (`\C` matches any byte); any other
// reads it as bytes.
//
// A shape is WKT, WKB, GeoJSON, or a box of 1 to 8 dimensions such as "BOX(0 0 0, 1 2 3)". The
// tests on shapes pass no value that is not a shape, or is one of other dimensions.
struct Filter {
  enum class Kind : uint8_t {
    kAll = 0,  // Every child passes.
    kAny = 1,  // Some child passes.
    kNot = 2,  // The only child does not.
    kRowMatches = 3,
    kFamilyIs = 4,
    kQualifierMatches = 5,
    kQualifierIn = 6,
    kValueMatches = 7,  // Passes all counters, whose bytes are not text.
    kValueIn = 8,
    kCellsBetween = 9,
    kIntersects = 10,
    kWithin = 11,
    kWithinMetres = 12,
    kNotAShape = 13,
  };

  Kind kind = Kind::kAll;
  std::string text;                  // The pattern, the shape, or the family's name.
  KeyRange range;                    // For kQualifierIn and kValueIn.
  std::vector<CellPosition> bounds;  // For kCellsBetween: from and to.
  std::vector<Filter> children;
  double number = 0;  // Metres, or for kNotAShape, dimensions.

  static Filter All(std::vector<Filter> filters);
  static Filter Any(std::vector<Filter> filters);
  static Filter Not(Filter filter);
  static Filter RowMatches(std::string_view pattern);
  static Filter FamilyIs(std::string_view family);
  static Filter QualifierMatches(std::string_view pattern);
  static Filter QualifierIn(KeyRange qualifiers);
  static Filter ValueMatches(std::string_view pattern);
  static Filter ValueIn(KeyRange values);
  static Filter ValueIs(std::string_view value) { return ValueIn(KeyRange::Only(value)); }
  // A `to` with an empty row is no bound. Give the scan the matching ranges of rows as well.
  static Filter CellsBetween(CellPosition from, CellPosition to);
  // The value and `shape` have a point in common.
  static Filter Intersects(std::string_view shape);
  // The value has no point outside `shape`, and one in its interior.
  static Filter Within(std::string_view shape);
  // The value, read as longitudes and latitudes, comes that near the place on the WGS 84 ellipsoid.
  static Filter WithinMetres(double longitude, double latitude, double metres);
  // A spatial index of that many dimensions would refuse the value.
  static Filter NotAShape(uint32_t dimensions = 2);
  // Passes the cells of that family that pass `test`. An index on the family can serve it.
  static Filter InFamily(std::string_view family, Filter test);

  bool PassesEverything() const { return kind == Kind::kAll && children.empty(); }
  bool operator==(const Filter&) const = default;
};

}  // namespace stele
