#include <algorithm>
#include <functional>
#include <tuple>

#include "balance/rules.h"

namespace stele::balance {
namespace {

// `of_table` has each server's count of the tablet's table.
size_t ChooseServer(Draft& draft, double rate, std::span<const size_t> of_table, size_t most) {
  const std::span<const Server> servers = draft.servers();
  const double room = draft.limits().overloaded - rate;
  const auto rank = [&](size_t i) {
    const Server& server = servers[i];
    return std::tuple(server.rate > room ? server.rate : 0, of_table[i], server.tablets.size(),
                      server.rate);
  };
  size_t best = 0;
  while (servers[best].taken >= most) ++best;
  auto best_rank = rank(best);
  for (size_t i = best + 1; i < servers.size(); ++i) {
    if (servers[i].taken < most && rank(i) < best_rank) best_rank = rank(best = i);
  }
  return best;
}

}  // namespace

void PlaceOwnerless(Draft& draft) {
  const std::span<const TabletLoad> tablets = draft.load().tablets;
  const std::span<Server> servers = draft.servers();
  const auto count = static_cast<size_t>(std::ranges::count(tablets, 0U, &TabletLoad::owner));
  if (count == 0) return;
  // Recovery lasts as long as its busiest node takes, so even an empty node gets little more than
  // an equal part. Moves can bring it the rest once all is served.
  const size_t most = (count + count / 4 + servers.size() - 1) / servers.size();

  std::vector<size_t> ownerless;
  std::vector<size_t> of_table(servers.size());
  for (const Range table : draft.tables()) {
    ownerless.clear();
    std::ranges::fill(of_table, 0);
    for (size_t i = table.begin; i < table.end; ++i) {
      if (tablets[i].owner == 0) ownerless.push_back(i);
      if (const Server* server = draft.item(i).server) ++of_table[server - servers.data()];
    }
    // The busiest go first, while there is most room. Neighbours otherwise go to different nodes.
    std::ranges::stable_sort(ownerless, std::greater(), [&](size_t i) { return tablets[i].rate; });
    for (const size_t tablet : ownerless) {
      const size_t chosen = ChooseServer(draft, tablets[tablet].rate, of_table, most);
      draft.Place(tablet, servers[chosen]);
      ++of_table[chosen];
    }
  }
}

}  // namespace stele::balance
