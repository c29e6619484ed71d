// All that follows from the names of a record's fields: which make the key, and the order and
// columns of the cells.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "records/mapping.h"

namespace stele::records {

struct Layout {
  struct Family {
    std::string_view name;
    bool holds_numbers = false;
    uint32_t shape_dimensions = 0;  // 0 unless it has a spatial index.
  };
  struct Cell {
    const Family* family = nullptr;
    std::string_view qualifier;
    uint32_t field = 0;
    uint32_t family_cells = 0;  // In the first cell of each family, how many that has. Else 0.
  };

  Status fault;  // If there is one, the rest means nothing.
  std::vector<uint32_t> key;
  std::optional<uint32_t> timestamp;
  std::vector<Cell> cells;  // In order of column.
};

// Records with lists seldom have the same names twice, but each name comes again and again. So it
// remembers names, and a record of known ones costs a sort of integers.
//
// For one thread. `mapping` outlives it.
class LayoutFinder {
 public:
  explicit LayoutFinder(const Mapping& mapping) : mapping_(mapping) {}

  // Lasts until the next call. REQUIRES: all the fields are dated, or none.
  const Layout& Find(std::span<const Field> fields);

 private:
  struct Name {
    FieldName field;
    const Layout::Family* family = nullptr;  // Null if the field is left out.
    std::string qualifier;
    uint32_t rank = 0;         // Sorts as the column does. 0 until the next Rank().
    Name* follower = nullptr;  // What came next the last time.

    bool Is(const Field& other) const {
      return field.qualifier == other.qualifier && field.family == other.family;
    }
    auto column() const { return std::tie(family->name, qualifier); }
  };

  bool IsLikeLast(std::span<const Field> fields) const;
  void Recognize(std::span<const Field> fields);
  Name& NameOf(const Field& field);
  const Layout::Family& FamilyNamed(const std::string& name);
  void Sort();
  void Rank();
  Status FindKeyAndTimestamp(std::span<const Field> fields);
  Status PlaceCells();

  const Mapping& mapping_;
  std::unordered_map<std::string, Name> names_;
  std::map<std::string, Layout::Family> families_;
  size_t names_bytes_ = 0;
  size_t sorted_by_text_ = 0;  // Fields, since the last Rank().
  std::string spelling_;

  // Of the last record.
  std::vector<Name*> record_;
  bool is_dated_ = false;
  std::vector<uint64_t> order_;  // For each cell, a rank above the index of its field.
  Layout layout_;
};

}  // namespace stele::records
