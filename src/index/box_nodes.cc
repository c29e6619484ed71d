#include "index/box_nodes.h"

#include <algorithm>
#include <cstring>

namespace stele::index {
namespace {

Box LoadBox(const char* from, size_t bytes) {
  Box box{};
  std::memcpy(box.data(), from, bytes);
  return box;
}

}  // namespace

Box BoxLeaf::box(size_t entry) const {
  Box box{};
  for (uint32_t axis = 0; axis < dimensions_; ++axis) {
    box[axis] = low(entry, axis);
    box[dimensions_ + axis] = high(entry, axis);
  }
  return box;
}

BoxLevels::BoxLevels(std::string_view inner, const Outline& outline)
    : start_(inner.begin()),
      dimensions_(outline.name.dimensions),
      box_bytes_(2 * sizeof(float) * dimensions_) {
  for (size_t count = outline.leaves;; count = (count + kFanOut - 1) / kFanOut) {
    starts_[levels_ + 1] = starts_[levels_] + count;
    ++levels_;
    if (count <= kFanOut) break;
  }
}

Box BoxLevels::box(uint32_t level, uint32_t number) const {
  return LoadBox(start_ + (starts_[level] + number) * box_bytes_, box_bytes_);
}

uint64_t BoxLevels::Descend(const Box& window, uint32_t level, uint32_t parent,
                            std::vector<uint32_t>& leaves) const {
  uint64_t visited = 1;
  const uint32_t first = parent * kFanOut;
  const uint32_t end = first + std::min(kFanOut, count(level) - first);
  for (uint32_t number = first; number < end; ++number) {
    const char* edges = start_ + (starts_[level] + number) * box_bytes_;
    const auto edge = [edges](size_t place) { return LoadFixed<float>(edges + 4 * place); };
    bool meets = true;
    for (uint32_t low = 0, high = dimensions_; low < dimensions_; ++low, ++high) {
      meets &= edge(low) <= window[high];
      meets &= edge(high) >= window[low];
    }
    if (!meets) continue;
    if (level == 0) {
      leaves.push_back(number);
    } else {
      visited += Descend(window, level - 1, number, leaves);
    }
  }
  return visited;
}

void Enclose(const Box& other, uint32_t dimensions, Box& box) {
  for (uint32_t low = 0, high = dimensions; low < dimensions; ++low, ++high) {
    box[low] = std::min(box[low], other[low]);
    box[high] = std::max(box[high], other[high]);
  }
}

void AddUpperLevels(uint32_t dimensions, std::string& inner) {
  const size_t box_bytes = 2 * sizeof(float) * dimensions;
  const size_t node_bytes = kFanOut * box_bytes;
  for (size_t at = 0; inner.size() - at > node_bytes;) {
    for (const size_t level_end = inner.size(); at < level_end;) {
      Box box = LoadBox(inner.data() + at, box_bytes);
      for (const size_t end = std::min(at + node_bytes, level_end); at < end; at += box_bytes) {
        Enclose(LoadBox(inner.data() + at, box_bytes), dimensions, box);
      }
      inner.append(reinterpret_cast<const char*>(box.data()), box_bytes);
    }
  }
}

}  // namespace stele::index
