#include "index/nearest_first.h"

#include <algorithm>
#include <limits>

#include "base/errors.h"

namespace stele::index {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr float kFarthest = std::numeric_limits<float>::max();

// Among equals the lowest goes first, which keeps the heap small.
constexpr auto kComesLater = [](const auto& a, const auto& b) {
  return a.distance != b.distance ? a.distance > b.distance : a.height > b.height;
};

}  // namespace

Status NearestFirst::Add(Tree& tree, uint64_t rows) {
  std::string_view inner;
  if (tree.outline().leaves > 0) {
    STELE_ASSIGN_OR_RETURN(inner, tree.InnerNodes());
  }
  const BoxLevels levels(inner, tree.outline());
  sources_.push_back({&tree, levels, rows});
  OpenInner(static_cast<uint32_t>(sources_.size() - 1), levels.levels() - 1, 0, kInfinity);
  return {};
}

void NearestFirst::Push(const Box& box, Item item, double most) {
  for (uint32_t axis = 0; axis < bounds_.dimensions; ++axis) {
    // An edge at the end of a float's range may stand for one beyond it.
    const float low = box[axis];
    const float high = box[bounds_.dimensions + axis];
    bounds_.low[axis] = low == -kFarthest ? -kInfinity : low;
    bounds_.high[axis] = high == kFarthest ? kInfinity : high;
  }
  item.distance = ruler_.LeastDistanceTo(bounds_);
  if (item.distance > most) return;
  heap_.push_back(item);
  std::ranges::push_heap(heap_, kComesLater);
}

void NearestFirst::OpenInner(uint32_t source, uint32_t level, uint32_t parent, double most) {
  ++visited_nodes_;
  const BoxLevels& levels = sources_[source].levels;
  const uint32_t first = parent * kFanOut;
  const uint32_t end = first + std::min(kFanOut, levels.count(level) - first);
  for (uint32_t number = first; number < end; ++number) {
    Push(levels.box(level, number), {0, level + 1, source, number}, most);
  }
}

Status NearestFirst::OpenLeaf(const Item& leaf, double most) {
  ++visited_nodes_;
  const Source& source = sources_[leaf.source];
  return source.tree->Visit({&leaf.number, 1}, [&](size_t /*place*/, std::string_view bytes) {
    const BoxLeaf entries(bytes, bounds_.dimensions);
    for (size_t entry = 0; entry < entries.count(); ++entry) {
      if (entries.row(entry) >= source.rows) return false;
      Push(entries.box(entry), {0, 0, leaf.source, entries.row(entry)}, most);
    }
    return entries.ok();
  });
}

Result<std::optional<NearestFirst::Hit>> NearestFirst::Next(double distance) {
  while (!heap_.empty() && heap_.front().distance <= distance) {
    std::ranges::pop_heap(heap_, kComesLater);
    const Item item = heap_.back();
    heap_.pop_back();
    if (item.height == 0) return std::optional(Hit{item.source, item.number});
    if (item.height == 1) {
      STELE_RETURN_IF_ERROR(OpenLeaf(item, distance));
    } else {
      OpenInner(item.source, item.height - 2, item.number, distance);
    }
  }
  return std::nullopt;
}

}  // namespace stele::index
