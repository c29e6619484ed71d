// A RowFilter, checked and parsed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bigtablefilter/byte_set.h"

namespace stele::bigtablefilter {

inline constexpr size_t kMaxFilterBytes = 20480;
// How many chains, interleaves and conditions may enclose a filter.
inline constexpr int kMaxNesting = 20;

// Each is a bit, so that a number can hold several. A column range becomes a chain of two.
enum Kind : uint16_t {
  kChain = 1 << 0,       // With no children, it passes everything. No child is a chain.
  kInterleave = 1 << 1,  // With no children, it passes nothing.
  kCondition = 1 << 2,   // Its children are the predicate, the true filter and the false filter.
  kSink = 1 << 3,
  kRowKey = 1 << 4,
  kSample = 1 << 5,
  kFamily = 1 << 6,
  kQualifier = 1 << 7,
  kTime = 1 << 8,
  kValue = 1 << 9,
  kBitmask = 1 << 10,
  kRowOffset = 1 << 11,
  kRowLimit = 1 << 12,
  kColumnLimit = 1 << 13,
  kStrip = 1 << 14,
  kLabel = 1 << 15,
};

// A filter with none of these yields a cell, or does not, whatever cells it is given.
inline constexpr unsigned kCellTests =
    kFamily | kQualifier | kTime | kValue | kBitmask | kRowOffset;

struct Node {
  Kind kind = kChain;
  unsigned kinds = 0;  // Its own and its descendants'.
  uint32_t id = 0;     // From 1, rising in the order of the filter's text.
  std::vector<Node> children;

  ByteSet set;             // Of row keys, families, qualifiers or values.
  std::string text;        // The label or the mask.
  TimeRange time;          // In ticks.
  uint64_t count = 0;      // The limit or the offset.
  double probability = 0;  // Of a sample.
  bool names_family = false;

  bool Has(unsigned some_kinds) const { return (kinds & some_kinds) != 0; }
  // The family that a kFamily names outright, which the table must have. Otherwise null.
  const std::string* named_family() const {
    return names_family ? &set.ranges().front().start : nullptr;
  }
};

struct Tree {
  std::vector<Node> steps;  // The filter is the chain of these.
  uint32_t last_id = 0;
  std::vector<std::string> families;  // Those named outright, each once.
  bool is_slow = false;               // Parsing it may take long, or one cell may.
};

// Any bytes may be given. Unless `may_block`, a filter that may take long to parse is kWouldBlock.
// REQUIRES: micros_per_tick > 0.
Result<Tree> Parse(std::string_view filter, int64_t micros_per_tick, bool may_block);

}  // namespace stele::bigtablefilter
