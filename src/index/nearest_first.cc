#include "index/nearest_first.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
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

// Those of a float that is no greater. They sort as it does.
uint32_t BitsBelow(double distance) {
  const auto nearest = static_cast<float>(std::min<double>(std::abs(distance), kFarthest));
  return std::max(std::bit_cast<uint32_t>(nearest), 1U) - 1;
}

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

void NearestFirst::SetAxis(uint32_t axis, float low, float high) {
  // An edge at the end of a float's range may stand for one beyond it.
  bounds_.low[axis] = low == -kFarthest ? -kInfinity : low;
  bounds_.high[axis] = high == kFarthest ? kInfinity : high;
}

void NearestFirst::Push(const Item& item, double most) {
  if (item.distance > most) return;
  heap_.push_back(item);
  std::ranges::push_heap(heap_, kComesLater);
}

void NearestFirst::PushNearestOf(uint32_t open_leaf, uint32_t source, double most) {
  Entries& entries = open_leaves_[open_leaf];
  if (entries.empty()) {
    entries = Entries();
    return;
  }
  Push({std::bit_cast<float>(static_cast<uint32_t>(entries.front() >> 32)), 0, source, open_leaf},
       most);
}

void NearestFirst::OpenInner(uint32_t source, uint32_t level, uint32_t parent, double most) {
  ++visited_nodes_;
  const BoxLevels& levels = sources_[source].levels;
  const uint32_t first = parent * kFanOut;
  const uint32_t end = first + std::min(kFanOut, levels.count(level) - first);
  for (uint32_t number = first; number < end; ++number) {
    const Box box = levels.box(level, number);
    for (uint32_t axis = 0; axis < bounds_.dimensions; ++axis) {
      SetAxis(axis, box[axis], box[bounds_.dimensions + axis]);
    }
    Push({ruler_.LeastDistanceTo(bounds_), level + 1, source, number}, most);
  }
}

Status NearestFirst::OpenLeaf(const Item& leaf, double most) {
  ++visited_nodes_;
  const Source& source = sources_[leaf.source];
  Entries& near = open_leaves_.emplace_back();
  const auto measure = [&](size_t /*place*/, std::string_view bytes) {
    const BoxLeaf entries(bytes, bounds_.dimensions);
    near.reserve(entries.count());
    for (size_t entry = 0; entry < entries.count(); ++entry) {
      if (entries.row(entry) >= source.rows) return false;
      for (uint32_t axis = 0; axis < bounds_.dimensions; ++axis) {
        SetAxis(axis, entries.low(entry, axis), entries.high(entry, axis));
      }
      const double distance = ruler_.LeastDistanceTo(bounds_);
      if (distance <= most)
        near.push_back(uint64_t{BitsBelow(distance)} << 32 | entries.row(entry));
    }
    return entries.ok();
  };
  STELE_RETURN_IF_ERROR(source.tree->Visit({&leaf.number, 1}, measure));
  std::ranges::make_heap(near, std::greater());
  PushNearestOf(static_cast<uint32_t>(open_leaves_.size() - 1), leaf.source, most);
  return {};
}

Result<std::optional<NearestFirst::Hit>> NearestFirst::Next(double distance) {
  while (!heap_.empty() && heap_.front().distance <= distance) {
    std::ranges::pop_heap(heap_, kComesLater);
    const Item item = heap_.back();
    heap_.pop_back();
    if (item.height == 0) {
      Entries& entries = open_leaves_[item.number];
      std::ranges::pop_heap(entries, std::greater());
      const Hit hit{item.source, static_cast<RowNumber>(entries.back())};
      entries.pop_back();
      PushNearestOf(item.number, item.source, distance);
      return std::optional(hit);
    }
    if (item.height == 1) {
      STELE_RETURN_IF_ERROR(OpenLeaf(item, distance));
    } else {
      OpenInner(item.source, item.height - 2, item.number, distance);
    }
  }
  return std::nullopt;
}

}  // namespace stele::index
