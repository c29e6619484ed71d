// Sets of columns, or of row keys, for reasoning about a filter before it runs.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bigtablefilter/byte_set.h"

namespace stele::bigtablefilter {

// Refers to the strings of a Tree. The default holds everything.
struct Box {
  const std::string* family = nullptr;  // Null for any.
  std::string_view start;
  std::string_view end;  // Excluded. Empty for no bound.

  KeyRange range() const { return {std::string(start), std::string(end)}; }
};

// A union of boxes, which may overlap. The default is empty. Rather than grow past a few thousand
// boxes, it widens and stops being exact.
class Region {
 public:
  Region() = default;
  explicit Region(Box box) : boxes_{box} {}
  explicit Region(const ByteSet& set);
  static Region All() { return Region(Box()); }

  // Never adds to what it holds.
  void Intersect(const Region& other);
  void Unite(const Region& other);
  // Whether two of them have something in common, or they are too big to tell.
  static bool MayOverlap(std::span<const Region> regions);

  const std::vector<Box>& boxes() const { return boxes_; }
  bool empty() const { return boxes_.empty(); }
  bool IsAll() const;
  // If not, it holds more than it was meant to.
  bool is_exact() const { return is_exact_; }
  void set_inexact() { is_exact_ = false; }

 private:
  std::vector<Box> boxes_;
  bool is_exact_ = true;
};

}  // namespace stele::bigtablefilter
