#include "index/entries.h"

#include <algorithm>
#include <bit>

#include "base/hash.h"
#include "index/box_nodes.h"

namespace stele::index {
namespace {

std::string_view KeyOf(std::string_view bytes, std::string& room) {
  if (bytes.size() <= kWholeKeyBytes) return bytes;
  room = bytes.substr(0, kWholeKeyBytes);
  PutFixed(room, Hash(bytes));
  return room;
}

// Which way a conversion rounds cannot be predicted, so this takes its step without a branch.
float RoundUp(double number) {
  number = std::clamp<double>(number, -kFarthest, kFarthest);
  const auto nearest = static_cast<float>(number);
  const auto bits = std::bit_cast<int32_t>(nearest);
  const int32_t step = (bits >> 31) | 1;
  return std::bit_cast<float>(bits + step * static_cast<int32_t>(nearest < number));
}

void Fill(const geometry::Bounds& bounds, Box& box) {
  for (uint32_t axis = 0; axis < bounds.dimensions; ++axis) {
    box[axis] = -RoundUp(-bounds.low[axis]);
    box[bounds.dimensions + axis] = RoundUp(bounds.high[axis]);
  }
}

}  // namespace

uint8_t TagOf(std::string_view qualifier) { return static_cast<uint8_t>(Hash(qualifier)); }

Box BoxOf(const geometry::Bounds& bounds) {
  Box box{};
  Fill(bounds, box);
  return box;
}

Box BoxOfMisfits(uint32_t dimensions) {
  Box box{};
  std::fill_n(box.begin(), 2 * dimensions, kFarthest);
  return box;
}

Probe Probe::OfKeys(Name index, const KeyRange& values_or_qualifiers, std::optional<uint8_t> tag) {
  const auto& [start, end] = values_or_qualifiers;
  Probe probe{index, {start.substr(0, kWholeKeyBytes), end}, tag};
  if (end == KeyRange::After(start)) {
    std::string room;
    probe.keys = KeyRange::Only(KeyOf(start, room));
  } else if (end.size() > kWholeKeyBytes) {
    probe.keys.end = KeyRange::Prefix(std::string_view(end).substr(0, kWholeKeyBytes)).end;
  }
  return probe;
}

std::optional<KeyEntry> KeyFinder::Of(const Entry& cell, RowNumber row) {
  if (cell.kind != EntryKind::kPut) return std::nullopt;
  if (kind_ == Kind::kValue) {
    return KeyEntry{KeyOf(cell.value, long_key_), TagOf(cell.column.qualifier), row};
  }
  // One entry serves all of a column's versions.
  const std::string_view key = KeyOf(cell.column.qualifier, long_key_);
  if (previous_row_ == row && key == previous_key_) return std::nullopt;
  previous_row_ = row;
  previous_key_ = key;
  return KeyEntry{key, 0, row};
}

bool FindBox(const Entry& cell, uint32_t dimensions, Box& box) {
  if (cell.kind != EntryKind::kPut) return false;
  geometry::Bounds bounds;
  if (!geometry::MeasureAs(dimensions, cell.value, bounds).ok()) {
    box = BoxOfMisfits(dimensions);
    return true;
  }
  if (!bounds.empty) Fill(bounds, box);
  return !bounds.empty;
}

}  // namespace stele::index
