#include "bigtablefilter/evaluator.h"

#include <algorithm>

#include "base/hash.h"

namespace stele::bigtablefilter {
namespace {

constexpr Hint kNextCell;
constexpr Hint kNextColumn{Skip::kColumn};
constexpr Hint kNextFamily{Skip::kFamily};
constexpr Hint kNextRow{Skip::kRow};

bool PassesValue(const Node& node, std::string_view value) {
  if (node.kind == kValue) return node.set.Contains(value);
  return std::ranges::equal(value, node.text,
                            [](char byte, char mask) { return (byte & mask) == mask; });
}

void TestValues(const Node& node, std::string_view value, Variants& variants) {
  for (const bool stripped : {false, true}) {
    const auto is_such = [stripped](const Variant& v) { return v.is_stripped == stripped; };
    if (std::ranges::any_of(variants, is_such) && !PassesValue(node, stripped ? "" : value)) {
      std::erase_if(variants, is_such);
    }
  }
}

}  // namespace

Evaluator::Evaluator(const Tree& tree, uint64_t seed)
    : steps_(tree.steps), seed_(seed), states_(tree.last_id + 1) {}

bool Evaluator::StartRow(std::string_view row) {
  row_ = row;
  row_stamp_ = ++last_stamp_;
  if (FateOf(steps_) == Fate::kNever) return false;
  StartPass();
  return true;
}

bool Evaluator::NextPass() {
  if (asked_ == nullptr) return false;
  StartPass();
  return true;
}

void Evaluator::StartPass() {
  pass_stamp_ = ++last_stamp_;
  asked_ = nullptr;
  feed_.clear();
  Ask(steps_);
}

Evaluator::Fate Evaluator::FateOf(std::span<const Node> chain) {
  Fate fate = Fate::kAlways;
  for (const Node& node : chain) {
    if (node.Has(kSink)) return Fate::kUnknown;
    const Fate step = FateOf(node);
    if (step == Fate::kNever) return step;
    if (step == Fate::kUnknown) fate = step;
  }
  return fate;
}

Evaluator::Fate Evaluator::FateOf(const Node& node) {
  switch (node.kind) {
    case kChain:
      return FateOf(node.children);
    case kInterleave: {
      Fate fate = Fate::kNever;
      for (const Node& child : node.children) {
        const Fate branch = FateOf(child);
        if (branch == Fate::kAlways) return branch;
        if (branch == Fate::kUnknown) fate = branch;
      }
      return fate;
    }
    case kCondition: {
      const Fate predicate = FateOf(node.children[0]);
      if (predicate == Fate::kUnknown) return predicate;
      return FateOf(node.children[predicate == Fate::kAlways ? 1 : 2]);
    }
    case kRowKey:
    case kSample:
      return PassesRow(node) ? Fate::kAlways : Fate::kNever;
    default:
      return node.Has(kCellTests) ? Fate::kUnknown : Fate::kAlways;
  }
}

// Leaves the whole chain in feed_ if it finds none.
bool Evaluator::Ask(std::span<const Node> chain) {
  for (const Node& node : chain) {
    if (node.Has(kCondition) && Ask(node)) return true;
    feed_.push_back(&node);
  }
  return false;
}

bool Evaluator::Ask(const Node& node) {
  if (node.kind == kChain) {
    const size_t fed = feed_.size();
    if (Ask(node.children)) return true;
    feed_.resize(fed);
    return false;
  }
  if (node.kind != kCondition) {
    return std::ranges::any_of(node.children, [this](const Node& child) { return Ask(child); });
  }
  if (State& state = states_[node.id]; state.stamp != row_stamp_) {
    const Node& predicate = node.children[0];
    const Fate fate = FateOf(predicate);
    if (fate == Fate::kUnknown && Ask(predicate)) return true;
    state = {.stamp = row_stamp_, .passes = fate == Fate::kAlways};
    if (fate == Fate::kUnknown) {
      feed_.push_back(&predicate);
      asked_ = &node;
      return true;
    }
  }
  return Ask(Branch(node));
}

const Variants& Evaluator::Take(const Cell& cell) {
  Follow(cell);
  output_.assign(1, {});
  sunk_.clear();
  for (const Node* node : feed_) Apply(*node, cell, 0, output_);
  if (asked_ == nullptr) {
    Add(sunk_, output_, spare_);
  } else {
    states_[asked_->id].passes |= !output_.empty();
    output_.clear();
  }
  return output_;
}

void Evaluator::Follow(const Cell& cell) {
  if (family_stamp_ < pass_stamp_ || cell.family != family_) {
    family_ = cell.family;
    family_stamp_ = ++last_stamp_;
  }
  if (column_stamp_ < family_stamp_ || cell.qualifier != qualifier_) {
    qualifier_ = cell.qualifier;
    column_stamp_ = ++last_stamp_;
    timestamp_ = cell.timestamp;
  }
  trend_ = cell.timestamp <=> timestamp_;
  timestamp_ = cell.timestamp;
}

void Evaluator::Apply(const Node& node, const Cell& cell, size_t depth, Variants& variants) {
  if (variants.empty()) return;
  bool passes = true;
  switch (node.kind) {
    case kChain:
      for (const Node& child : node.children) Apply(child, cell, depth, variants);
      break;
    case kInterleave: {
      auto& [branch, sum] = scratch_[depth];
      sum.clear();
      for (const Node& child : node.children) {
        branch = variants;
        Apply(child, cell, depth + 1, branch);
        Add(branch, sum, spare_);
      }
      variants.swap(sum);
      break;
    }
    case kCondition:
      return Apply(Branch(node), cell, depth, variants);
    case kSink:
      Add(variants, sunk_, spare_);
      passes = false;
      break;
    case kRowKey:
    case kSample:
      passes = PassesRow(node);
      break;
    case kFamily:
      passes = PassesName(node, cell.family, family_stamp_);
      break;
    case kQualifier:
      passes = PassesName(node, cell.qualifier, column_stamp_);
      break;
    case kTime:
      passes = node.time.Contains(cell.timestamp);
      break;
    case kValue:
    case kBitmask:
      return TestValues(node, cell.value, variants);
    case kRowOffset:
    case kRowLimit:
    case kColumnLimit: {
      uint64_t& counted = Counted(node);
      counted += (node.kind == kRowOffset ? DropFirst : KeepFirst)(node.count - counted, variants);
      break;
    }
    case kStrip:
      return Strip(variants);
    case kLabel:
      return Label(node, variants);
  }
  if (!passes) variants.clear();
}

bool Evaluator::PassesRow(const Node& node) {
  if (node.kind == kRowKey) return PassesName(node, row_, row_stamp_);
  State& state = states_[node.id];
  if (state.stamp != row_stamp_) {
    // By hash, so that a row's fate is the same in every pass and on every node.
    const double draw = static_cast<double>(Hash(row_, seed_ + node.id) >> 11) * 0x1p-53;
    state = {.stamp = row_stamp_, .passes = draw < node.probability};
  }
  return state.passes;
}

bool Evaluator::PassesName(const Node& node, std::string_view name, uint64_t stamp) {
  State& state = states_[node.id];
  if (state.stamp != stamp) state = {.stamp = stamp, .passes = node.set.Contains(name)};
  return state.passes;
}

uint64_t& Evaluator::Counted(const Node& node) {
  const uint64_t stamp = node.kind == kColumnLimit ? column_stamp_ : pass_stamp_;
  State& state = states_[node.id];
  if (state.stamp != stamp) state = {.stamp = stamp};
  return state.counted;
}

Hint Evaluator::HintAfter(const Cell& cell) {
  if (asked_ != nullptr && states_[asked_->id].passes) return kNextRow;
  Hint hint;
  for (size_t i = feed_.size(); i-- > 0;) hint = HintBefore(*feed_[i], cell, hint);
  return hint;
}

Hint Evaluator::HintBefore(const Node& node, const Cell& cell, Hint after) {
  switch (node.kind) {
    case kChain:
      for (size_t i = node.children.size(); i-- > 0;) {
        after = HintBefore(node.children[i], cell, after);
      }
      return after;
    case kInterleave: {
      Hint nearest = kNextRow;
      for (const Node& child : node.children) {
        nearest = std::min(nearest, HintBefore(child, cell, after));
        if (nearest == kNextCell) break;
      }
      return nearest;
    }
    case kCondition:
      return HintBefore(Branch(node), cell, after);
    case kSink:
      return asked_ == nullptr ? kNextCell : kNextRow;
    case kRowKey:
    case kSample:
      return PassesRow(node) ? after : kNextRow;
    case kFamily:
      return PassesName(node, cell.family, family_stamp_) ? after : std::max(after, kNextFamily);
    case kQualifier: {
      if (PassesName(node, cell.qualifier, column_stamp_)) return after;
      const KeyRange* range = node.set.RangeFrom(cell.qualifier);
      if (range == nullptr) return std::max(after, kNextFamily);
      const bool is_ahead = range->start > cell.qualifier;
      return std::max(after, is_ahead ? Hint{Skip::kToQualifier, range->start} : kNextColumn);
    }
    case kTime: {
      const bool is_past = (std::is_lt(trend_) && cell.timestamp <= node.time.min) ||
                           (std::is_gt(trend_) && cell.timestamp >= node.time.max);
      return is_past ? std::max(after, kNextColumn) : after;
    }
    case kRowOffset:
    case kRowLimit:
      if (Counted(node) == node.count) return node.kind == kRowLimit ? kNextRow : after;
      // It must count even the cells that are dropped later on.
      return after == kNextRow ? after : kNextCell;
    case kColumnLimit:
      // Every skip lands at the start of a column, so none upsets this count.
      return Counted(node) == node.count ? std::max(after, kNextColumn) : after;
    case kValue:
    case kBitmask:
    case kStrip:
    case kLabel:
      break;
  }
  return after;
}

}  // namespace stele::bigtablefilter
