#include "balance/draft.h"

#include <algorithm>
#include <unordered_map>

namespace stele::balance {
namespace {

std::span<const size_t> Within(const std::vector<size_t>& ascending, Range range) {
  const auto begin = std::ranges::lower_bound(ascending, range.begin);
  return {begin, std::lower_bound(begin, ascending.end(), range.end)};
}

}  // namespace

std::span<const size_t> Server::Held(Range range) const { return Within(tablets, range); }
size_t Server::CountInFlux(Range range) const { return Within(in_flux, range).size(); }

Draft::Draft(const ClusterLoad& load, const BalanceOptions& options)
    : load_(load), options_(options), items_(load.tablets.size()) {
  for (const NodeLoad& node : load.nodes) {
    if (node.takes_tablets) servers_.push_back({.id = node.id, .unitemized_rate = node.rate});
  }
  if (servers_.empty()) return;
  std::ranges::sort(servers_, {}, &Server::id);
  ReadTablets();
  ShareOutUnitemizedRates();
  quiet_ = total_rate_ < 0.8 * options.busy_rate;
  measured_limits_ = Limits(EvenRate(), options.busy_rate);
  GuessUnsettledRates();
  limits_ = Limits(EvenRate(), options.busy_rate);
}

void Draft::ReadTablets() {
  const std::span<const TabletLoad> tablets = load_.tablets;
  std::unordered_map<NodeId, Server*> by_id;
  for (Server& server : servers_) by_id[server.id] = &server;

  Range table;
  for (size_t i = 0; i < tablets.size(); ++i) {
    const TabletLoad& tablet = tablets[i];
    if (i == table.end) {
      table.begin = i;
      while (table.end < tablets.size() && tablets[table.end].table == tablet.table) ++table.end;
      tables_.push_back(table);
    }
    // A time far ahead is from a clock that was wrong, and must not freeze the tablet until then.
    const bool is_new = std::chrono::abs(Since(std::max(tablet.made_nanos, tablet.placed_nanos))) <
                        options_.settle_time;
    const bool in_flux = tablet.busy && !tablet.compacting;
    in_motion_ |= in_flux || (is_new && tablet.placed_nanos > tablet.made_nanos);

    Item& item = items_[i];
    item = {.table = table, .rate = tablet.rate};
    if (tablet.owner == 0) total_rate_ += item.rate;
    const auto found = by_id.find(tablet.owner);
    if (found == by_id.end()) continue;
    Server& server = *found->second;
    item.server = &server;
    item.settled = !is_new && !in_flux;
    item.free = !tablet.busy;
    item.loose = item.free && !tablet.fixed;
    server.tablets.push_back(i);
    if (in_flux) server.in_flux.push_back(i);
    server.settled &= item.settled;
    server.rate += item.rate;
  }
}

void Draft::ShareOutUnitemizedRates() {
  for (Server& server : servers_) {
    const double rest = server.unitemized_rate - server.rate;
    const auto has_no_rate = [&](size_t tablet) { return items_[tablet].rate == 0; };
    // Under one request a second is an error of rounding.
    const auto sharers = rest < 1 ? 0 : std::ranges::count_if(server.tablets, has_no_rate);
    server.unitemized_rate = sharers == 0 ? 0 : rest;
    server.rate += server.unitemized_rate;
    total_rate_ += server.rate;
    if (sharers == 0) continue;
    for (const size_t tablet : server.tablets) {
      if (has_no_rate(tablet)) items_[tablet].rate = rest / static_cast<double>(sharers);
    }
  }
}

// A tablet's rate starts from nothing in a new place. Taken at its word, a node that was just given
// its share would seem to have room for another. So it counts as at least its table's average.
void Draft::GuessUnsettledRates() {
  for (const Range table : tables_) {
    const std::span<Item> items = std::span(items_).subspan(table.begin, table.size());
    double sum = 0;
    size_t settled = 0;
    for (const Item& item : items) {
      sum += item.settled ? item.rate : 0;
      settled += item.settled ? 1 : 0;
    }
    if (settled == 0 || settled == items.size()) continue;
    const double average = sum / static_cast<double>(settled);
    for (Item& item : items) {
      if (item.server == nullptr || item.settled || item.rate >= average) continue;
      item.server->rate += average - item.rate;
      total_rate_ += average - item.rate;
      item.rate = average;
    }
  }
}

// What each node would have at best. A tablet that cannot split and has more than that takes up a
// node by itself, and the other nodes share what is left.
double Draft::EvenRate() const {
  std::vector<double> indivisible;
  for (size_t i = 0; i < items_.size(); ++i) {
    const TabletLoad& tablet = load_.tablets[i];
    if (items_[i].settled && tablet.rate > options_.busy_rate / 2 &&
        (tablet.fixed || tablet.median.empty())) {
      indivisible.push_back(tablet.rate);
    }
  }
  std::ranges::make_heap(indivisible);
  double rate = total_rate_;
  auto nodes = static_cast<double>(servers_.size());
  while (nodes > 1 && !indivisible.empty() && indivisible.front() > rate / nodes) {
    rate -= indivisible.front();
    nodes -= 1;
    std::ranges::pop_heap(indivisible);
    indivisible.pop_back();
  }
  return rate / nodes;
}

void Draft::Attach(size_t tablet, Server& server) {
  server.tablets.insert(std::ranges::lower_bound(server.tablets, tablet), tablet);
  server.rate += items_[tablet].rate;
  ++server.taken;
  items_[tablet].server = &server;
}

void Draft::Detach(size_t tablet) {
  Server& server = *items_[tablet].server;
  server.tablets.erase(std::ranges::lower_bound(server.tablets, tablet));
  server.rate -= items_[tablet].rate;
  ++server.given;
}

void Draft::Add(Step::Kind kind, size_t tablet, NodeId node) {
  items_[tablet].free = items_[tablet].loose = false;
  steps_.push_back({.kind = kind, .tablet = tablet, .node = node});
}

void Draft::Place(size_t tablet, Server& target) {
  Attach(tablet, target);
  Add(Step::Kind::kPlace, tablet, target.id);
}

void Draft::Move(size_t tablet, Server& target) {
  Detach(tablet);
  Attach(tablet, target);
  Add(Step::Kind::kMove, tablet, target.id);
}

void Draft::Split(size_t tablet) {
  items_[tablet].server->settled = false;
  Add(Step::Kind::kSplit, tablet);
}

void Draft::Merge(size_t tablet) {
  Detach(tablet + 1);
  items_[tablet + 1].free = items_[tablet + 1].loose = false;
  ++items_[tablet].server->taken;
  Add(Step::Kind::kMerge, tablet);
}

void Draft::Compact(size_t tablet) { Add(Step::Kind::kCompact, tablet); }

}  // namespace stele::balance
