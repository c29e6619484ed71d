#include "bigtablefilter/reach.h"

#include <algorithm>

namespace stele::bigtablefilter {
namespace {

// Of a kFamily or kQualifier. A read fails if it names a family that the table lacks, so a region
// names only those for which it is meant to.
Region ColumnsOf(const Node& node) {
  if (node.kind == kQualifier) return Region(node.set);
  Region region(Box{.family = node.named_family()});
  if (!node.names_family) region.set_inexact();
  return region;
}

// Of an Interleave or a Condition.
Yield YieldOfBranches(const Node& node) {
  const bool runs_all = node.kind == kInterleave;
  Yield yield{.columns = {}};
  std::vector<Region> regions;
  for (const Node& child : std::span(node.children).subspan(runs_all ? 0 : 1)) {
    Yield branch = YieldOf({&child, 1});
    yield.labels |= branch.labels;
    yield.repeats |= branch.repeats;
    yield.columns.Unite(branch.columns);
    regions.push_back(std::move(branch.columns));
  }
  if (!runs_all) yield.columns.set_inexact();
  yield.repeats = yield.repeats || (runs_all && Region::MayOverlap(regions));
  return yield;
}

Yield YieldOfOne(const Node& node) {
  switch (node.kind) {
    case kChain:
      return YieldOf(node.children);
    case kFamily:
    case kQualifier:
      return {.columns = ColumnsOf(node)};
    case kInterleave:
    case kCondition:
      return YieldOfBranches(node);
    default:
      Yield yield{.labels = node.kind == kLabel};
      yield.columns.set_inexact();
      return yield;
  }
}

Need Nothing() { return {.columns = {}}; }

void Unite(Need& need, const Need& other) {
  if (other.IsNothing()) return;
  if (need.IsNothing()) {
    need = other;
    return;
  }
  need.columns.Unite(other.columns);
  need.time = {std::min(need.time.min, other.time.min), std::max(need.time.max, other.time.max)};
  need.versions = std::max(need.versions, other.versions);
}

Region RowsOfOne(const Node& node) {
  Region rows;
  switch (node.kind) {
    case kRowKey:
      return Region(node.set);
    case kChain:
      return RowsOf(node.children);
    case kInterleave:
      for (const Node& child : node.children) rows.Unite(RowsOfOne(child));
      return rows;
    case kCondition:
      rows = RowsOf(std::span(node.children).first(2));
      rows.Unite(RowsOfOne(node.children[2]));
      return rows;
    default:
      return Region::All();
  }
}

}  // namespace

Yield YieldOf(std::span<const Node> chain) {
  Yield yield;
  bool has_sunk = false;  // What follows a sink has no say over what went into it.
  for (const Node& node : chain) {
    const Yield step = YieldOfOne(node);
    yield.labels |= step.labels;
    yield.repeats |= step.repeats;
    if (has_sunk) continue;
    yield.columns.Intersect(step.columns);
    if ((node.kind & (kRowLimit | kColumnLimit)) != 0 && node.count == 1) yield.repeats = false;
    has_sunk = node.Has(kSink);
  }
  if (yield.columns.empty()) return {.columns = {}};
  return yield;
}

Need NeedBefore(const Node& node, Need after) {
  if (after.IsNothing() && !node.Has(kSink)) return after;
  Need need = Nothing();
  switch (node.kind) {
    case kChain:
      for (size_t i = node.children.size(); i-- > 0;) {
        after = NeedBefore(node.children[i], std::move(after));
      }
      break;
    case kInterleave:
      for (const Node& child : node.children) Unite(need, NeedBefore(child, after));
      return need;
    case kCondition:
      Unite(need, NeedBefore(node.children[1], after));
      Unite(need, NeedBefore(node.children[2], after));
      if (node.children[0].Has(kCellTests)) {
        Unite(need, NeedBefore(node.children[0], {.versions = 1}));
      }
      return need;
    case kSink:
    case kRowOffset:
      return {};
    case kRowLimit:
      return {.versions = node.count};
    case kColumnLimit:
      return {std::move(after.columns), {}, std::min(after.versions, node.count)};
    case kFamily:
    case kQualifier:
      after.columns.Intersect(ColumnsOf(node));
      break;
    case kTime:
      after.time = {std::max(after.time.min, node.time.min),
                    std::min(after.time.max, node.time.max)};
      [[fallthrough]];
    case kValue:
    case kBitmask:
      after.versions = Need::kEveryVersion;
      break;
    case kRowKey:
    case kSample:
    case kStrip:
    case kLabel:
      break;
  }
  return after;
}

Region RowsOf(std::span<const Node> chain) {
  Region rows = Region::All();
  for (const Node& node : chain) {
    rows.Intersect(RowsOfOne(node));
    if (node.Has(kSink)) break;
  }
  return rows;
}

}  // namespace stele::bigtablefilter
