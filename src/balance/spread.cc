#include <algorithm>
#include <optional>
#include <tuple>

#include "balance/rules.h"

namespace stele::balance {
namespace {

// Evens out how many each node has of one range of tablets: a table's, or all.
class Spreader {
 public:
  Spreader(Draft& draft, Range range)
      : draft_(draft), range_(range), slack_(1 + range.size() / draft.servers().size() / 16) {
    size_t total = 0;
    for (Server& server : draft.servers()) {
      holders_.push_back({&server, server.Held(range).size(), server.CountInFlux(range)});
      total += holders_.back().count;
    }
    average_ = total / holders_.size();
    fewest_ = std::ranges::min(holders_, {}, &Holder::count).count;
  }

  void Run() {
    std::vector<Holder*> sources;
    for (Holder& holder : holders_) {
      if (HasTooMany(holder)) sources.push_back(&holder);
    }
    while (!sources.empty()) {
      const auto source = std::ranges::max_element(sources, {}, [](const Holder* holder) {
        return std::pair(holder->firm_count(), holder->server->tablets.size());
      });
      if (!HasTooMany(**source) || !MoveOneFrom(**source)) sources.erase(source);
    }
  }

 private:
  struct Holder {
    // A tablet in flux may be here only to be merged away, so it is no reason to send off another.
    size_t firm_count() const { return count - in_flux; }

    Server* server;
    size_t count;
    size_t in_flux;
  };

  // A node that has yet to settle may be about to lose tablets for their load.
  bool HasTooMany(const Holder& holder) const {
    return holder.firm_count() > std::max(average_, fewest_ + slack_) &&
           draft_.CanGive(*holder.server) && (holder.server->settled || draft_.is_quiet());
  }

  bool MoveOneFrom(Holder& source) {
    Server& from = *source.server;
    std::optional<size_t> tablet = Coldest(from, range_, [](size_t) { return true; });
    if (!tablet) return false;
    const double least_rate = draft_.item(*tablet).rate;
    Holder* target =
        Emptiest(source, [&](const Server& to) { return KeepsLoad(least_rate, from, to); });
    if (target == nullptr) return Trade(*tablet, source);
    // Better to wait for it than to fill a node that would have to pass tablets on.
    if (!draft_.CanTake(*target->server)) return false;

    Server& to = *target->server;
    tablet = Coldest(from, range_, [&](size_t i) {
      return KeepsLoad(draft_.item(i).rate, from, to) && KeepsTableSpread(i, from, to);
    });
    if (tablet) Move(*tablet, source, *target);
    return tablet.has_value();
  }

  // Two busy tables can each gather on a node of its own, with the load even. Then no one move
  // keeps the load, but an exchange does.
  bool Trade(size_t tablet, Holder& source) {
    const Item& item = draft_.item(tablet);
    if (item.table.size() != range_.size()) return false;  // It would not change the totals.
    Server& from = *source.server;
    Holder* target = Emptiest(source, [&](const Server& to) {
      return to.settled && to.rate <= draft_.measured_limits().overloaded && draft_.CanTake(to) &&
             draft_.CanGive(to);
    });
    if (target == nullptr || !draft_.CanTake(from)) return false;

    Server& to = *target->server;
    const auto other = Coldest(to, {0, draft_.load().tablets.size()}, [&](size_t i) {
      const double net = item.rate - draft_.item(i).rate;
      return (net >= 0 ? KeepsLoad(net, from, to) : KeepsLoad(-net, to, from)) &&
             KeepsTableSpread(i, to, from);
    });
    if (!other) return false;
    Move(tablet, source, *target);
    draft_.Move(*other, from);
    return true;
  }

  void Move(size_t tablet, Holder& source, Holder& target) {
    draft_.Move(tablet, *target.server);
    --source.count;
    ++target.count;
  }

  // Of the nodes that have far fewer than `source`. Null if none will do.
  Holder* Emptiest(const Holder& source, const auto& will_do) {
    const auto rank = [&](const Holder& holder) {
      const Server& server = *holder.server;
      return std::tuple(holder.count, !draft_.CanTake(server), server.tablets.size(), server.rate);
    };
    Holder* best = nullptr;
    for (Holder& holder : holders_) {
      if (holder.count + slack_ >= source.firm_count() || !will_do(*holder.server)) continue;
      if (best == nullptr || rank(holder) < rank(*best)) best = &holder;
    }
    return best;
  }

  // Among equals, the one that has stayed longest, and then any: taking them in order would gather
  // a range of rows on the target.
  std::optional<size_t> Coldest(const Server& server, Range range, const auto& will_do) const {
    const auto rank = [&](size_t i) {
      const TabletLoad& tablet = draft_.load().tablets[i];
      return std::tuple(!draft_.item(i).settled, draft_.item(i).rate, tablet.placed_nanos,
                        tablet.id * 0x9e3779b97f4a7c15U);
    };
    std::optional<size_t> best;
    for (const size_t i : server.Held(range)) {
      if (draft_.item(i).loose && (!best || rank(i) < rank(*best)) && will_do(i)) best = i;
    }
    return best;
  }

  // Whether shifting `rate` leaves EvenOutLoad no reason to shift it back.
  bool KeepsLoad(double rate, const Server& from, const Server& to) const {
    if (rate == 0 || draft_.is_quiet()) return true;
    const Limits& limits = draft_.measured_limits();
    return to.rate + rate <= limits.share && from.rate - rate >= std::min(limits.lean, to.rate);
  }

  bool KeepsTableSpread(size_t tablet, const Server& from, const Server& to) const {
    const Range table = draft_.item(tablet).table;
    return from.Held(table).size() > to.Held(table).size();
  }

  Draft& draft_;
  const Range range_;
  const size_t slack_;  // Counts may differ by this much, so that not every split causes a move.
  std::vector<Holder> holders_;
  size_t average_ = 0;
  size_t fewest_ = 0;  // At the start.
};

// A quick way to pass over most small tables. `last_seen` has the last table met on each server.
bool SharesAServer(Draft& draft, Range table, std::vector<size_t>& last_seen) {
  for (size_t i = table.begin; i < table.end; ++i) {
    const Server* server = draft.item(i).server;
    if (server == nullptr) continue;
    size_t& seen = last_seen[server - draft.servers().data()];
    if (seen == table.begin) return true;
    seen = table.begin;
  }
  return false;
}

}  // namespace

void SpreadTablets(Draft& draft) {
  std::vector<size_t> last_seen(draft.servers().size(), SIZE_MAX);
  for (const Range table : draft.tables()) {
    if (draft.load().tablets[table.begin].fixed) continue;
    if (SharesAServer(draft, table, last_seen)) Spreader(draft, table).Run();
  }
  if (draft.tables().size() > 1) Spreader(draft, {0, draft.load().tablets.size()}).Run();
}

}  // namespace stele::balance
