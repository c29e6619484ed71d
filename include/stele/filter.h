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
  };

  Kind kind = Kind::kAll;
  std::string text;                  // The pattern, or the family's name.
  KeyRange range;                    // For kQualifierIn and kValueIn.
  std::vector<CellPosition> bounds;  // For kCellsBetween: from and to.
  std::vector<Filter> children;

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

  bool PassesEverything() const { return kind == Kind::kAll && children.empty(); }
  bool operator==(const Filter&) const = default;
};

}  // namespace stele
