// What an index holds of a cell, and what a search asks of it. Both are coarser than the cell and
// the query, and only ever so that more is found.
//
// An entry names its row by number: its place in a file, or that of its write in a memtable.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "geometry/bounds.h"
#include "index/name.h"
#include "model/piece.h"

namespace stele::index {

using RowNumber = uint32_t;

// A key is a value or a qualifier. A longer one than this is cut here and ends in its hash, which
// keeps a search for equality exact.
inline constexpr size_t kWholeKeyBytes = 96;
inline constexpr size_t kMaxKeyBytes = kWholeKeyBytes + sizeof(uint64_t);

struct KeyEntry {
  std::string_view key;
  uint8_t tag = 0;  // In an index of values, TagOf the qualifier.
  RowNumber row = 0;
};

// Lets a search for one column pass over nearly all of the others' entries.
uint8_t TagOf(std::string_view qualifier);

// The low edges, and straight after them the high ones. They are finite, and rounded outward.
using Box = std::array<float, 2 * kMaxDimensions>;

// REQUIRES: it is not empty.
Box BoxOf(const geometry::Bounds& bounds);
// Where the values that are no shape of those dimensions are indexed: a far corner.
Box BoxOfMisfits(uint32_t dimensions);

// A search of one index.
struct Probe {
  static Probe OfKeys(Name index, const KeyRange& values_or_qualifiers, std::optional<uint8_t> tag);
  static Probe OfBox(Name index, const Box& window) { return {.index = index, .window = window}; }

  Name index;
  KeyRange keys;
  std::optional<uint8_t> tag;
  Box window{};
};

// Finds the entries of one index of values or qualifiers, given its family's cells in order.
class KeyFinder {
 public:
  explicit KeyFinder(Kind kind) : kind_(kind) {}
  // The key lasts as long as the cell, or until the next call.
  std::optional<KeyEntry> Of(const Entry& cell, RowNumber row);

 private:
  const Kind kind_;
  std::string long_key_;
  std::optional<RowNumber> previous_row_;
  std::string previous_key_;
};

// The same for a spatial index. Returns whether the cell has an entry.
bool FindBox(const Entry& cell, uint32_t dimensions, Box& box);

}  // namespace stele::index
