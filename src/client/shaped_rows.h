// The rows of one side of a join, each with its shapes.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "geometry/predicate.h"
#include "stele/join.h"

namespace stele {

// About how much memory a copy of the row takes.
size_t BytesOf(const Row& row);

// It can be moved, but a copy would refer to the original.
struct ShapedRow {
  struct Shape {
    std::string_view value;
    geometry::Bounds bounds;  // Not empty.
    // A large shape keeps its test once it has one, since even to look that up takes long.
    mutable std::shared_ptr<geometry::Predicate> test;
  };

  Row shown;
  Row unshown;  // Holds the shapes, if `shown` may not.
  std::vector<Shape> shapes;

  size_t bytes() const;
};

// Reads just the cells of that side that may be shapes.
ScanSpec ShapesOf(const JoinSide& side);

// For one thread.
class ShapedRows {
 public:
  // `read` is the side's own, or that with more conditions. Refers to `side`.
  ShapedRows(const JoinSide& side, ScanSpec read);

  // Null after the last. It passes over rows with no shape. The row may be moved from.
  Result<ShapedRow*> Next();

 private:
  Status ReadSome();
  void FindShapes(ShapedRow& row) const;

  const JoinSide& side_;
  Scanner scanner_;
  bool is_over_ = false;
  size_t at_once_ = 8;
  std::vector<ShapedRow> rows_;
  size_t next_ = 0;
};

}  // namespace stele
