#pragma once

#include <cstddef>
#include <vector>

#include "base/buffer.h"
#include "stele/row.h"

namespace stele {

// Copies of a row's cells, for a sieve that must see them all before any goes out. Their families'
// names are not copied. For one thread, and meant to be reused.
class HeldCells {
 public:
  void Clear() {
    bytes_.Reset(kKeptBytes);
    if (cells_.capacity() > kKeptBytes / sizeof(Cell)) cells_ = std::vector<Cell>();
    cells_.clear();
    next_ = 0;
  }
  void Add(const Cell& cell) {
    bytes_.Append(cell.qualifier);
    bytes_.Append(cell.value);
    cells_.push_back(cell);
  }
  size_t bytes() const { return bytes_.size() + cells_.size() * sizeof(Cell); }

  // Call it once, after the last Add. The caller may erase cells.
  std::vector<Cell>& Finish() {
    ByteReader copies(bytes_.view());
    for (Cell& cell : cells_) {
      cell.qualifier = copies.Bytes(cell.qualifier.size());
      cell.value = copies.Bytes(cell.value.size());
    }
    return cells_;
  }
  // Null after the last.
  const Cell* Next() { return next_ < cells_.size() ? &cells_[next_++] : nullptr; }

 private:
  static constexpr size_t kKeptBytes = size_t{256} << 10;

  Buffer bytes_;
  std::vector<Cell> cells_;
  size_t next_ = 0;
};

}  // namespace stele
