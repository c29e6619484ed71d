// Runs a filter over a row, a cell at a time, holding none.
//
// A Condition needs to know of cells that are yet to come. So a row takes a pass for each Condition
// that it meets and that its key does not settle, and then one for the output. Such a pass runs
// only what feeds the predicate, and ends at the first cell that comes out of that.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bigtablefilter/tree.h"
#include "bigtablefilter/variants.h"
#include "sieve/sieve.h"

namespace stele::bigtablefilter {

// Where the next cell that matters may be. A greater one is further on.
struct Hint {
  Skip skip = Skip::kNothing;
  std::string_view qualifier;  // For kToQualifier.

  auto operator<=>(const Hint&) const = default;
};

// For one thread. Refers to the tree. It allocates only while its buffers grow.
class Evaluator {
 public:
  Evaluator(const Tree& tree, uint64_t seed);

  // Starts the row's first pass. False if its key shows that it has no output.
  bool StartRow(std::string_view row);
  // Takes the pass's next cell, and returns its output, which lasts until the next call.
  const Variants& Take(const Cell& cell);
  // What may be skipped after the cell that was just taken.
  Hint HintAfter(const Cell& cell);
  // Starts another pass. False if the last was that of the output.
  bool NextPass();

 private:
  // Of a node. It holds while `stamp` is that of the current row, pass, family or column.
  struct State {
    uint64_t stamp = 0;
    uint64_t counted = 0;
    bool passes = false;
  };
  // Whether a filter yields a cell when it is given one or more.
  enum class Fate : uint8_t { kNever, kAlways, kUnknown };
  struct Scratch {
    Variants branch;
    Variants sum;
  };

  Fate FateOf(std::span<const Node> chain);
  Fate FateOf(const Node& node);
  void StartPass();
  // These set asked_ to the first Condition that needs a pass, add to feed_ the filters that its
  // pass runs, and return whether there is one.
  bool Ask(std::span<const Node> chain);
  bool Ask(const Node& node);
  const Node& Branch(const Node& condition) const {
    return condition.children[states_[condition.id].passes ? 1 : 2];
  }

  void Follow(const Cell& cell);
  // Turns the node's input into its output. `depth` counts the interleaves around it.
  void Apply(const Node& node, const Cell& cell, size_t depth, Variants& variants);
  bool PassesRow(const Node& node);
  bool PassesName(const Node& node, std::string_view name, uint64_t stamp);
  uint64_t& Counted(const Node& node);
  // For the node's input, given the hint for its output.
  Hint HintBefore(const Node& node, const Cell& cell, Hint after);

  const std::span<const Node> steps_;
  const uint64_t seed_;
  std::vector<State> states_;
  uint64_t last_stamp_ = 0;

  std::string row_;
  uint64_t row_stamp_ = 0;

  uint64_t pass_stamp_ = 0;
  const Node* asked_ = nullptr;    // The Condition that this pass settles, if any.
  std::vector<const Node*> feed_;  // The chain that this pass runs.

  std::string family_;
  uint64_t family_stamp_ = 0;
  std::string qualifier_;
  uint64_t column_stamp_ = 0;
  Timestamp timestamp_ = 0;
  // How that compares with the version before it. It tells a family that is oldest first.
  std::strong_ordering trend_ = std::strong_ordering::equal;

  Variants output_;
  Variants sunk_;
  Variants spare_;
  std::array<Scratch, kMaxNesting + 1> scratch_;
};

}  // namespace stele::bigtablefilter
