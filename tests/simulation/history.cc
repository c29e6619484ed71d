#include "simulation/history.h"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "simulation/random.h"
#include "simulation/report.h"

namespace stele::sim {
namespace {

using Kind = RowStep::Kind;

constexpr size_t kStepsShown = 12;

uint64_t Mix(uint64_t number) { return Random(number).Next(); }

std::string Describe(const RowState& state) {
  return fmt::format("value {} with mark {}, count {}, sum {}", state.value, state.value % kMarks,
                     state.count, state.sum);
}

// Nothing if it would have got another answer.
std::optional<RowState> Apply(const RowStep& step, RowState state) {
  const auto amount = static_cast<int64_t>(step.argument);
  bool agrees = true;
  switch (step.kind) {
    case Kind::kRead:
      agrees = state == step.seen;
      break;
    case Kind::kMiss:
      agrees = !HasMark(state, step.argument);
      break;
    case Kind::kPut:
      state.value = step.argument;
      break;
    case Kind::kSwap:
      agrees = step.swapped == (state.value == step.expected);
      if (state.value == step.expected) state.value = step.argument;
      break;
    case Kind::kIncrement:
      state.count += amount;
      agrees = state.count == step.seen.count;
      break;
    case Kind::kAdd:
      state.sum += amount;
      break;
    case Kind::kDelete:
      state = {};
      break;
  }
  return agrees || !step.answered() ? std::optional(state) : std::nullopt;
}

// Wing and Gong's search, which remembers where it has been as Lowe's does.
class Search {
 public:
  // REQUIRES: `steps` is sorted by when they ended.
  explicit Search(const std::vector<RowStep>& steps) : steps_(steps), taken_(steps.size()) {}

  // Whether the steps not yet taken can follow `state`. Those before `due` have been taken.
  bool Extend(size_t due, const RowState& state) {
    while (due < steps_.size() && taken_[due]) ++due;
    if (due == steps_.size() || !steps_[due].answered()) return true;
    if (due > stuck_) {
      stuck_ = due;
      stuck_state_ = state;
    }
    const uint64_t place = Mix(Mix(Mix(taken_hash_ ^ state.value) ^ state.count) ^ state.sum);
    if (!visited_.insert(place).second) return false;

    for (size_t next = due; next < steps_.size(); ++next) {
      const RowStep& step = steps_[next];
      if (taken_[next] || step.began > steps_[due].ended) continue;
      const std::optional<RowState> after = Apply(step, state);
      if (!after) continue;
      Toggle(next);
      if (Extend(due, *after)) return true;
      Toggle(next);
      if (step.only_looks()) break;  // Taking it later could not have helped.
    }
    return false;
  }

  std::string Explain() const {
    const RowStep& stuck = steps_[stuck_];
    std::string text =
        fmt::format("no order explains the marked step. One reaches {}\n", Describe(stuck_state_));
    for (size_t i = stuck_ - std::min(stuck_, kStepsShown); i < steps_.size(); ++i) {
      if (steps_[i].began > stuck.ended) continue;
      text += fmt::format("{} {}\n", i == stuck_ ? "->" : "  ", steps_[i].Describe());
    }
    return text;
  }

 private:
  void Toggle(size_t index) {
    taken_[index] ^= 1;
    taken_hash_ ^= Mix(index);
  }

  const std::vector<RowStep>& steps_;
  std::vector<uint8_t> taken_;
  uint64_t taken_hash_ = 0;
  std::unordered_set<uint64_t> visited_;
  size_t stuck_ = 0;
  RowState stuck_state_;
};

std::string DescribeAction(const RowStep& step) {
  switch (step.kind) {
    case Kind::kRead:
      return fmt::format("reads {}", Describe(step.seen));
    case Kind::kMiss:
      return fmt::format("misses it in a query for marks {:016b}", step.argument);
    case Kind::kPut:
      return fmt::format("puts {}", step.argument);
    case Kind::kSwap:
      return fmt::format("swaps {} for {}{}", step.expected, step.argument,
                         step.answered() && !step.swapped ? ", in vain" : "");
    case Kind::kIncrement:
      return fmt::format("increments by {}{}", step.argument,
                         step.answered() ? fmt::format(", to {}", step.seen.count) : "");
    case Kind::kAdd:
      return fmt::format("adds {}", step.argument);
    case Kind::kDelete:
      break;
  }
  return "deletes";
}

}  // namespace

std::string RowStep::Describe() const {
  return fmt::format("{} to {}: {} {}", Seconds(began_at),
                     answered() ? Seconds(ended_at) : "no answer", client, DescribeAction(*this));
}

std::string FindAnomaly(std::vector<RowStep> steps) {
  std::ranges::sort(steps, {},
                    [](const RowStep& step) { return std::pair(step.ended, step.began); });
  Search search(steps);
  return search.Extend(0, {}) ? "" : search.Explain();
}

}  // namespace stele::sim
