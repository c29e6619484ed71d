#include "bigtablefilter/dialect.h"

#include <algorithm>

#include "bigtablefilter/evaluator.h"
#include "bigtablefilter/program.h"
#include "bigtablefilter/reach.h"

namespace stele::bigtablefilter {
namespace {

// Whether the node passes each row whole or not at all, by its key alone.
bool TakesWholeRows(const Node& node) {
  const std::span<const Node> children = node.children;
  switch (node.kind) {
    case kRowKey:
    case kSample:
      return true;
    case kChain:
      return std::ranges::all_of(children, TakesWholeRows);
    case kInterleave:
      return children.empty();
    case kCondition:
      return !children[0].Has(kCellTests) && std::ranges::all_of(children.last(2), TakesWholeRows);
    default:
      return false;
  }
}

ByteSet RowsWithOutput(const Tree& tree) {
  const Region rows = RowsOf(tree.steps);
  std::vector<KeyRange> ranges;
  for (const Box& box : rows.boxes()) ranges.push_back(box.range());
  return ByteSet(std::move(ranges));
}

class FilterSieve final : public Sieve {
 public:
  FilterSieve(Tree tree, const Program& program, bool reversed)
      : tree_(std::move(tree)),
        rows_(RowsWithOutput(tree_)),
        evaluator_(tree_, program.seed),
        wraps_values_(program.wraps_values),
        reversed_(reversed) {
    traits_ = {.judges_cells = wraps_values_ || !std::ranges::all_of(tree_.steps, TakesWholeRows),
               .is_slow = tree_.is_slow,
               .forgets_rows = true};
  }

  Ruling EnterRow(std::string_view row) override {
    const KeyRange* next = rows_.RangeFrom(row);
    if (next != nullptr && next->start <= row) return {.keep = evaluator_.StartRow(row)};
    const std::vector<KeyRange>& ranges = rows_.ranges();
    if (!reversed_ && next != nullptr) return {false, Skip::kToRow, next->start};
    if (reversed_ && !ranges.empty() && next != &ranges.front()) {
      return {false, Skip::kToRow, (next == nullptr ? ranges.back() : next[-1]).end};
    }
    halted_ = true;
    return {.keep = false};
  }

  Ruling Judge(Cell& cell) override {
    const Variants& output = evaluator_.Take(cell);
    if (output.empty()) {
      // A hint takes as long as the cell did, so it waits for the first sign that it may pay.
      const Hint hint = evaluator_.HintAfter(cell);
      return {false, hint.skip, hint.qualifier};
    }
    if (wraps_values_) {
      Wrap(output, cell.value, wrapped_);
      cell.value = wrapped_.view();
    } else if (output.front().is_stripped) {
      cell.value = {};
    }
    return {};
  }

  bool WantsRowAgain() override { return evaluator_.NextPass(); }
  void Revise(std::vector<Cell>& /*cells*/) override {}
  bool LeaveRow(bool has_cells) override { return has_cells; }

 private:
  const Tree tree_;
  const ByteSet rows_;
  Evaluator evaluator_;
  const bool wraps_values_;
  const bool reversed_;
  Buffer wrapped_;
};

}  // namespace

Result<std::unique_ptr<Sieve>> NewSieve(std::string_view program, bool reversed) {
  STELE_ASSIGN_OR_RETURN(const Program decoded, Program::Decode(program));
  STELE_ASSIGN_OR_RETURN(Tree tree,
                         Parse(decoded.filter, decoded.micros_per_tick, /*may_block=*/true));
  if (decoded.done.size() != tree.steps.size()) return Program::Malformed();
  std::vector<Node> left;
  for (size_t i = 0; i < tree.steps.size(); ++i) {
    if (decoded.done[i] == 0) left.push_back(std::move(tree.steps[i]));
  }
  tree.steps = std::move(left);
  return std::unique_ptr<Sieve>(std::make_unique<FilterSieve>(std::move(tree), decoded, reversed));
}

bool IsSlow(std::string_view program) {
  const Result<Program> decoded = Program::Decode(program);
  return decoded.ok() && decoded->is_slow;
}

}  // namespace stele::bigtablefilter
