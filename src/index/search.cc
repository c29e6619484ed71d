#include "index/search.h"

#include <algorithm>

#include "base/errors.h"
#include "index/box_nodes.h"
#include "index/key_nodes.h"

namespace stele::index {
namespace {

bool SearchKeys(std::string_view leaf, const Probe& probe, RowSet& rows) {
  KeyLeafReader reader(leaf);
  bool has_started = probe.keys.start.empty();
  for (KeyEntry entry; reader.Next(entry);) {
    if (!reader.repeats_key()) {
      has_started = has_started || CompareBytes(entry.key, probe.keys.start) >= 0;
      if (has_started && !probe.keys.end.empty() && CompareBytes(entry.key, probe.keys.end) >= 0) {
        break;
      }
    }
    if (has_started && probe.tag.value_or(entry.tag) == entry.tag && !rows.Add(entry.row)) {
      return false;
    }
  }
  return reader.ok();
}

bool SearchBoxes(std::string_view bytes, const Probe& probe, RowSet& rows) {
  const uint32_t dimensions = probe.index.dimensions;
  const BoxLeaf leaf(bytes, dimensions);
  const Box& window = probe.window;
  for (size_t entry = 0; entry < leaf.count() && leaf.low(entry, 0) <= window[dimensions];
       ++entry) {
    bool meets = leaf.high(entry, 0) >= window[0];
    for (uint32_t axis = 1; axis < dimensions; ++axis) {
      meets &= leaf.low(entry, axis) <= window[dimensions + axis];
      meets &= leaf.high(entry, axis) >= window[axis];
    }
    if (meets && !rows.Add(leaf.row(entry))) return false;
  }
  return leaf.ok();
}

}  // namespace

Status Search::FindLeaves(uint64_t& nodes) {
  const Outline& outline = tree_->outline();
  if (outline.leaves == 0) return {};
  STELE_ASSIGN_OR_RETURN(const std::string_view inner, tree_->InnerNodes());
  std::vector<uint32_t> leaves;
  for (const Probe& probe : probes_) {
    if (probe.index != outline.name) continue;
    if (outline.name.kind != Kind::kSpatial) {
      const auto [first, end] = Separators(inner, outline.leaves).LeavesOf(probe.keys);
      if (first < end) stretches_.push_back({first, end, &probe});
      ++nodes;
      continue;
    }
    leaves.clear();
    nodes += BoxLevels(inner, outline).FindLeaves(probe.window, leaves);
    for (const uint32_t leaf : leaves) {
      const bool adjoins =
          !stretches_.empty() && stretches_.back().probe == &probe && stretches_.back().end == leaf;
      adjoins ? void(++stretches_.back().end) : stretches_.push_back({leaf, leaf + 1, &probe});
    }
  }
  return {};
}

uint64_t Search::estimate() const {
  uint64_t leaves = 0;
  for (const Stretch& stretch : stretches_) leaves += stretch.end - stretch.first;
  return leaves == 0 ? 0 : leaves * (tree_->outline().entries / tree_->outline().leaves);
}

Status Search::FindRows(RowSet& rows, uint64_t& nodes) {
  if (stretches_.empty()) return {};
  std::ranges::sort(stretches_, {}, &Stretch::first);
  std::vector<uint32_t> leaves;
  for (const Stretch& stretch : stretches_) {
    const uint32_t unlisted = leaves.empty() ? 0 : leaves.back() + 1;
    for (uint32_t leaf = std::max(stretch.first, unlisted); leaf < stretch.end; ++leaf) {
      leaves.push_back(leaf);
    }
  }
  nodes += leaves.size();

  const auto search = tree_->outline().name.kind == Kind::kSpatial ? SearchBoxes : SearchKeys;
  auto next = stretches_.begin();
  std::vector<Stretch> open;
  return tree_->Visit(leaves, [&](size_t place, std::string_view leaf) {
    const uint32_t number = leaves[place];
    std::erase_if(open, [number](const Stretch& stretch) { return stretch.end <= number; });
    for (; next != stretches_.end() && next->first <= number; ++next) open.push_back(*next);
    return std::ranges::all_of(
        open, [&](const Stretch& stretch) { return search(leaf, *stretch.probe, rows); });
  });
}

}  // namespace stele::index
