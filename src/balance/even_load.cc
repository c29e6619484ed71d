// Only settled nodes give or take load, and a step unsettles the node that gets its tablets. So the
// work goes in rounds of settle_time, each of which sees the effect of the last.
#include <algorithm>
#include <functional>
#include <optional>

#include "balance/rules.h"

namespace stele::balance {
namespace {

// A move must leave its target below what its source had, by this part of that. With less, noise
// could make the move back look just as good.
constexpr double kMargin = 0.075;
// A tablet is a crumb if it would take more than this many like it to do what is needed.
constexpr double kCrumbs = 16;

bool CanSplit(const Draft& draft, size_t index) {
  const TabletLoad& tablet = draft.load().tablets[index];
  return draft.item(index).loose && draft.item(index).settled && !tablet.median.empty() &&
         tablet.rate >= draft.limits().splittable;
}

// What could go from one node to another.
struct Choices {
  std::optional<size_t> fitting;      // The busiest that leaves the target no more than full.
  std::optional<size_t> overfilling;  // The least busy of the rest whose move would still help.
  std::optional<size_t> divisible;    // The least busy of those that do not fit, and can split.
  double fitting_rate = 0;            // Of all that fit.
};

class LoadEvener {
 public:
  explicit LoadEvener(Draft& draft) : draft_(draft), limits_(draft.limits()) {}

  void Run() {
    std::vector<Server*> sources;
    for (Server& server : draft_.servers()) {
      if (server.settled) sources.push_back(&server);
    }
    const bool all_settled = sources.size() == draft_.servers().size();
    std::ranges::stable_sort(sources, std::greater(), &Server::rate);
    for (Server* source : sources) {
      if (SureRate(*source) > limits_.overloaded) Relieve(*source);
    }
    // A split that is under way anywhere may be about to feed them.
    const bool may_split = all_settled && draft_.steps().empty();
    for (Server& server : draft_.servers()) {
      if (server.settled && server.rate < limits_.starved) Feed(server, sources, may_split);
    }
  }

 private:
  void Relieve(Server& source) {
    while (draft_.CanGive(source)) {
      const double rate = SureRate(source);
      Server* target = Coolest();
      if (rate <= limits_.full || target == nullptr) return;
      const Choices choices = Choose(source, rate, *target);
      const double needed = std::min(rate - limits_.share, limits_.full - target->rate);
      if (choices.fitting && draft_.item(*choices.fitting).rate * kCrumbs >= needed) {
        draft_.Move(*choices.fitting, *target);
        continue;
      }
      // The remaining ways cost more, and a node that has yet to settle may offer a better one.
      if (rate <= limits_.overloaded || MayHaveMoreRoom(*target)) return;
      if (choices.overfilling) {
        draft_.Move(*choices.overfilling, *target);
      } else if (choices.divisible) {
        draft_.Split(*choices.divisible);
        return;
      } else if (choices.fitting && choices.fitting_rate >= kMargin / 2 * rate) {
        draft_.Move(*choices.fitting, *target);
      } else {
        return;
      }
    }
  }

  // Seven nodes can share all the load and leave an eighth idle, with none of them overloaded.
  void Feed(Server& target, std::span<Server* const> sources, bool may_split) {
    std::optional<size_t> divisible;
    for (Server* source : sources) {
      while (source->settled && draft_.CanGive(*source) && draft_.CanTake(target) &&
             target.rate < limits_.lean && SureRate(*source) > limits_.share) {
        const Choices choices = Choose(*source, SureRate(*source), target);
        const double needed = (limits_.lean - target.rate) / static_cast<double>(sources.size());
        if (!choices.fitting || draft_.item(*choices.fitting).rate * kCrumbs < needed) {
          if (!divisible) divisible = choices.divisible;
          break;
        }
        draft_.Move(*choices.fitting, target);
      }
    }
    if (may_split && divisible && target.taken == 0) draft_.Split(*divisible);
  }

  Choices Choose(const Server& source, double source_rate, const Server& target) const {
    const double helps = source_rate * (1 - kMargin) - target.rate;
    const double fits = std::min(helps, limits_.full - target.rate);
    Choices choices;
    const auto keep = [&](std::optional<size_t>& best, size_t tablet, const auto& better) {
      if (!best || better(draft_.item(tablet).rate, draft_.item(*best).rate)) best = tablet;
    };
    for (const size_t tablet : source.tablets) {
      const Item& item = draft_.item(tablet);
      if (!item.loose || item.rate == 0) continue;
      if (item.rate <= fits) {
        keep(choices.fitting, tablet, std::greater());
        choices.fitting_rate += item.rate;
        continue;
      }
      if (item.rate <= helps && item.rate >= limits_.splittable) {
        keep(choices.overfilling, tablet, std::less());
      }
      if (CanSplit(draft_, tablet)) keep(choices.divisible, tablet, std::less());
    }
    return choices;
  }

  // Leaves out what may belong to a tablet that the node no longer has.
  double SureRate(const Server& server) const {
    return server.rate - (draft_.is_in_motion() ? server.unitemized_rate : 0);
  }

  // Of the nodes that may be given load. Null if there is none.
  Server* Coolest() {
    Server* best = nullptr;
    for (Server& server : draft_.servers()) {
      if (!server.settled || !draft_.CanTake(server)) continue;
      if (best == nullptr || server.rate < best->rate) best = &server;
    }
    return best;
  }

  // Whether the best target may be a node that cannot be given load just now.
  bool MayHaveMoreRoom(const Server& target) const {
    return target.rate > limits_.share && std::ranges::any_of(draft_.servers(), [&](auto& other) {
             return other.rate < target.rate;
           });
  }

  Draft& draft_;
  const Limits& limits_;
};

}  // namespace

void SplitBusiestTablets(Draft& draft) {
  const std::span<const TabletLoad> tablets = draft.load().tablets;
  for (size_t i = 0; i < tablets.size(); ++i) {
    if (tablets[i].rate > draft.limits().overloaded && CanSplit(draft, i)) draft.Split(i);
  }
}

void EvenOutLoad(Draft& draft) { LoadEvener(draft).Run(); }

}  // namespace stele::balance
