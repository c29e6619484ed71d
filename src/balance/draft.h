// A plan in the making, and the cluster as it will be after the steps chosen so far.
#pragma once

#include <span>
#include <vector>

#include "balance/limits.h"
#include "balance/strategy.h"

namespace stele::balance {

// Consecutive tablets, by their indexes in ClusterLoad::tablets.
struct Range {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
};

// A node that takes tablets. Other nodes, and their tablets, are left alone.
struct Server {
  // Those of `tablets` that are in `range`.
  std::span<const size_t> Held(Range range) const;
  size_t CountInFlux(Range range) const;

  NodeId id = 0;
  std::vector<size_t> tablets;  // Ascending.
  std::vector<size_t> in_flux;  // Those that are opening, arriving, splitting or merging.
  double rate = 0;
  double unitemized_rate = 0;  // The part that it reported for no tablet of its own.
  bool settled = true;         // All its tablets are, so its rate can be trusted.
  size_t given = 0;            // Tablets that this plan takes from it,
  size_t taken = 0;            // and gives it.
};

struct Item {
  Server* server = nullptr;
  Range table;
  double rate = 0;       // The best guess.
  bool settled = false;  // It has been where it is for settle_time, and is not in flux.
  bool free = false;     // It has a server, and may be given a step.
  bool loose = false;    // It is free, and may also move, split or merge.
};

class Draft {
 public:
  // Keeps references to both.
  Draft(const ClusterLoad& load, const BalanceOptions& options);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  const ClusterLoad& load() const { return load_; }
  const BalanceOptions& options() const { return options_; }
  std::span<Server> servers() { return servers_; }  // By id.
  std::span<const Range> tables() const { return tables_; }
  const Item& item(size_t tablet) const { return items_[tablet]; }
  const std::vector<Step>& steps() const { return steps_; }

  // Tablets that have not settled hide some of their load. The first limits allow for a guess at
  // it, and so err high. The second do not, and so err low.
  const Limits& limits() const { return limits_; }
  const Limits& measured_limits() const { return measured_limits_; }
  // The whole cluster has too few requests to make one node busy.
  bool is_quiet() const { return quiet_; }
  // A tablet is changing hands, or just has. Its last owner may still be reporting its requests.
  bool is_in_motion() const { return in_motion_; }

  Duration Since(int64_t nanos) const { return Duration(load_.now_nanos - nanos); }
  bool CanGive(const Server& server) const { return server.given < options_.moves_per_source; }
  bool CanTake(const Server& server) const {
    return server.in_flux.size() + server.taken < options_.moves_per_target;
  }

  // REQUIRES: the tablet has no owner.
  void Place(size_t tablet, Server& target);
  // REQUIRE: the tablet is loose, and for a merge the next one too.
  void Move(size_t tablet, Server& target);
  void Split(size_t tablet);
  void Merge(size_t tablet);
  // REQUIRES: it is free.
  void Compact(size_t tablet);

 private:
  void ReadTablets();
  void ShareOutUnitemizedRates();
  void GuessUnsettledRates();
  double EvenRate() const;
  void Attach(size_t tablet, Server& server);
  void Detach(size_t tablet);
  void Add(Step::Kind kind, size_t tablet, NodeId node = 0);

  const ClusterLoad& load_;
  const BalanceOptions& options_;
  std::vector<Server> servers_;
  std::vector<Range> tables_;
  std::vector<Item> items_;
  Limits limits_;
  Limits measured_limits_;
  double total_rate_ = 0;  // Of the servers' tablets, and of those without an owner.
  bool quiet_ = false;
  bool in_motion_ = false;
  std::vector<Step> steps_;
};

}  // namespace stele::balance
