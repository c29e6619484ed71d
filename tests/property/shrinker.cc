#include "property/shrinker.h"

#include <algorithm>

#include "property/player.h"

namespace stele::property {
namespace {

constexpr int kMaxShrinkPlays = 4000;

class Shrinker {
 public:
  explicit Shrinker(History& history) : history_(history) {}

  // Returns whether anything was left out.
  bool Pass() {
    shrunk_ = false;
    Thin(history_.steps);
    Thin(history_.splits);
    for (Step& step : history_.steps) {
      if (auto* import = std::get_if<Import>(&step.action)) ThinParts(*import);
      if (auto* transact = std::get_if<Transact>(&step.action)) ThinParts(*transact);
      auto* write = std::get_if<Write>(&step.action);
      if (write == nullptr) continue;
      if (auto* apply = std::get_if<Apply>(&write->call)) Thin(apply->change.ops);
      if (auto* each = std::get_if<ApplyToRows>(&write->call)) Thin(each->each.ops);
      if (auto* check = std::get_if<CheckAndMutate>(&write->call)) {
        Thin(check->then.ops);
        Thin(check->otherwise.ops);
      }
      if (auto* batch = std::get_if<ApplyBatch>(&write->call)) {
        Thin(batch->changes);
        for (Change& change : batch->changes) Thin(change.ops);
      }
    }
    return shrunk_;
  }

 private:
  // Tries without ever shorter runs of `items`, which are a part of the history.
  template <typename T>
  void Thin(std::vector<T>& items) {
    for (ptrdiff_t run = (std::ssize(items) + 1) / 2; run > 0; run /= 2) {
      for (ptrdiff_t end = std::ssize(items); end > 0 && plays_ < kMaxShrinkPlays; end -= run) {
        std::vector<T> before = items;
        items.erase(items.begin() + std::max<ptrdiff_t>(end - run, 0), items.begin() + end);
        ++plays_;
        if (Tally ignored; Play(history_, ignored)) {
          shrunk_ = true;
        } else {
          items = std::move(before);
        }
      }
    }
  }

  template <typename Compound>
  void ThinParts(Compound& step) {
    Thin(step.upkeep);
    Thin(step.changes);
    for (Change& change : step.changes) Thin(change.ops);
  }

  History& history_;
  int plays_ = 0;
  bool shrunk_ = false;
};

}  // namespace

History Shrink(History history) {
  for (Shrinker shrinker(history); shrinker.Pass();) {
  }
  return history;
}

}  // namespace stele::property
