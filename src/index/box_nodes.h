// The nodes of a packed R-tree.
//
//   leaf  := (f32 low edge x count | f32 high edge x count) x dimensions | u32 row x count
//   inner := level...
//   level := (f32 low edge x dimensions | f32 high edge x dimensions)...
//
// A leaf's entries are ordered by their first low edge, so a search stops at the first that starts
// beyond its window. The first level has a box around each leaf, and each later one a box around
// every kFanOut of the one before. The last has no more than that many.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "base/coding.h"
#include "index/entries.h"
#include "index/tree.h"

namespace stele::index {

// A side of a box that lies beyond this is stored as this.
inline constexpr float kFarthest = std::numeric_limits<float>::max();

inline constexpr uint32_t kFanOut = 16;

inline size_t BoxEntryBytes(uint32_t dimensions) {
  return 2 * sizeof(float) * dimensions + sizeof(RowNumber);
}

// Reads any bytes safely.
class BoxLeaf {
 public:
  BoxLeaf(std::string_view leaf, uint32_t dimensions)
      : bytes_(leaf), dimensions_(dimensions), count_(leaf.size() / BoxEntryBytes(dimensions)) {}

  bool ok() const { return count_ > 0 && bytes_.size() == count_ * BoxEntryBytes(dimensions_); }
  size_t count() const { return count_; }
  float low(size_t entry, size_t axis) const { return At<float>(2 * axis, entry); }
  float high(size_t entry, size_t axis) const { return At<float>(2 * axis + 1, entry); }
  RowNumber row(size_t entry) const { return At<RowNumber>(size_t{2} * dimensions_, entry); }
  Box box(size_t entry) const;

 private:
  template <typename T>
  T At(size_t column, size_t entry) const {
    return LoadFixed<T>(bytes_.begin() + sizeof(T) * (column * count_ + entry));
  }

  std::string_view bytes_;
  uint32_t dimensions_;
  size_t count_;
};

// A view of the inner nodes. Only bytes() may be called unless they are well formed.
class BoxLevels {
 public:
  BoxLevels(std::string_view inner, const Outline& outline);

  size_t bytes() const { return starts_[levels_] * box_bytes_; }
  uint32_t levels() const { return levels_; }
  uint32_t count(uint32_t level) const {
    return static_cast<uint32_t>(starts_[level + 1] - starts_[level]);
  }
  Box box(uint32_t level, uint32_t number) const;

  // Appends the leaves whose boxes meet `window`, in order. Returns how many nodes it visited.
  uint64_t FindLeaves(const Box& window, std::vector<uint32_t>& leaves) const {
    return Descend(window, levels_ - 1, 0, leaves);
  }

 private:
  uint64_t Descend(const Box& window, uint32_t level, uint32_t parent,
                   std::vector<uint32_t>& leaves) const;

  const char* start_;
  uint32_t dimensions_;
  size_t box_bytes_;
  uint32_t levels_ = 0;
  std::array<size_t, 9> starts_{};  // In boxes. Eight levels cover any number of leaves.
};

// Widens `box` to hold `other`.
void Enclose(const Box& other, uint32_t dimensions, Box& box);
// Appends the later levels to the first.
void AddUpperLevels(uint32_t dimensions, std::string& inner);

}  // namespace stele::index
