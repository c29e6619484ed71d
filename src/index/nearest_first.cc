#include "index/nearest_first.h"

#include <algorithm>
#include <limits>

#include "base/errors.h"

namespace stele::index {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr size_t kUsualItems = 512;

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
  heap_.reserve(kUsualItems);
  sources_.push_back({&tree, levels, rows});
  OpenInner(static_cast<uint32_t>(sources_.size() - 1), levels.levels() - 1, 0, kInfinity);
  return {};
}

void NearestFirst::SetAxis(uint32_t axis, float low, float high) {
  // An edge at the end of a float's range may stand for one beyond it.
  bounds_.low[axis] = low == -kFarthest ? -kInfinity : low;
  bounds_.high[axis] = high == kFarthest ? kInfinity : high;
}

void NearestFirst::Push(uint32_t height, uint32_t source, uint32_t number, double most) {
  const double distance = ruler_.LeastDistanceTo(bounds_);
  if (distance > most) return;
  heap_.push_back({distance, height, source, number});
  std::ranges::push_heap(heap_, kComesLater);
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
    Push(kLeaf + level, source, number, most);
  }
}

Status NearestFirst::OpenLeaf(const Item& leaf, double most) {
  ++visited_nodes_;
  const Source& source = sources_[leaf.source];
  return source.tree->Visit({&leaf.number, 1}, [&](size_t /*place*/, std::string_view bytes) {
    const BoxLeaf entries(open_leaves_.emplace_front(bytes), bounds_.dimensions);
    RowNumber last_row = 0;
    for (size_t entry = 0; entry < entries.count(); ++entry) {
      last_row = std::max(last_row, entries.row(entry));
    }
    if (!entries.ok() || last_row >= source.rows) return false;
    for (size_t first = 0; first < entries.count(); first += kFanOut) {
      const size_t end = std::min(first + kFanOut, entries.count());
      for (uint32_t axis = 0; axis < bounds_.dimensions; ++axis) {
        float low = kFarthest;
        float high = -kFarthest;
        for (size_t entry = first; entry < end; ++entry) {
          low = std::min(low, entries.low(entry, axis));
          high = std::max(high, entries.high(entry, axis));
        }
        SetAxis(axis, low, high);
      }
      Push(kStrip, leaf.source, static_cast<uint32_t>(strips_.size()), most);
      strips_.push_back({entries, first, end});
    }
    return true;
  });
}

void NearestFirst::OpenStrip(const Item& item, double most) {
  const auto& [leaf, first, end] = strips_[item.number];
  for (size_t entry = first; entry < end; ++entry) {
    for (uint32_t axis = 0; axis < bounds_.dimensions; ++axis) {
      SetAxis(axis, leaf.low(entry, axis), leaf.high(entry, axis));
    }
    Push(kEntry, item.source, leaf.row(entry), most);
  }
}

Result<std::optional<NearestFirst::Hit>> NearestFirst::Next(double distance) {
  while (!heap_.empty() && heap_.front().distance <= distance) {
    std::ranges::pop_heap(heap_, kComesLater);
    const Item item = heap_.back();
    heap_.pop_back();
    if (item.height == kEntry) return std::optional(Hit{item.source, item.number});
    if (item.height == kStrip) {
      OpenStrip(item, distance);
    } else if (item.height == kLeaf) {
      STELE_RETURN_IF_ERROR(OpenLeaf(item, distance));
    } else {
      OpenInner(item.source, item.height - kLeaf - 1, item.number, distance);
    }
  }
  return std::nullopt;
}

}  // namespace stele::index
