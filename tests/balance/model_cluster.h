// A cluster in outline, for a strategy to steer. Its steps take time, and its reports are late,
// noisy, and itemize only the busiest tablets. Each plan is checked against Strategy's contract.
#pragma once

#include <functional>
#include <map>
#include <random>
#include <vector>

#include "balance/strategy.h"

namespace stele::test {

inline constexpr uint64_t kRows = uint64_t{1} << 24;  // In each table.

// Requests a second to the rows before this one.
using Traffic = std::function<double(uint64_t row)>;
Traffic Idle();
Traffic Uniform(double rate, uint64_t first = 0, uint64_t end = kRows);
Traffic Zipfian(double rate);  // The first row has about a twenty-fourth.
Traffic operator+(const Traffic& a, const Traffic& b);

struct StepCounts {
  size_t places = 0, moves = 0, splits = 0, merges = 0, compactions = 0;

  size_t total() const { return places + moves + splits + merges + compactions; }
};

class ModelCluster {
 public:
  ModelCluster(size_t nodes, uint64_t seed, const BalanceOptions& options = {});

  // Its tablets are equally wide. With no `owner` they are left for the strategy to place.
  TableId AddTable(size_t tablets, Traffic traffic, NodeId owner = 0, bool fixed = false);
  void SetTraffic(TableId table, Traffic traffic);
  NodeId Join();
  void Kill(NodeId node);
  void Skip(Duration duration) { now_nanos_ += duration.count(); }

  // Plans twice a second.
  StepCounts Run(double seconds);
  // Until `done`, or for `most_seconds`. Returns how long it took.
  double RunUntil(const std::function<bool()>& done, double most_seconds);

  std::vector<NodeId> nodes() const;
  // Of one table, or with 0 of all. One for each node, by id.
  std::vector<size_t> Counts(TableId table = 0) const;
  size_t Tablets(TableId table = 0) const;
  // Each node's true rate, as a multiple of the mean.
  std::vector<double> Shares() const;

 private:
  struct Tablet {
    TabletLoad load;  // Without its rate and median.
    uint64_t first = 0;
    uint64_t end = 0;
    double rate = 0;
    uint64_t median = 0;  // 0: none.
    NodeId server = 0;    // Its owner, or during a move the last.
    Step::Kind step = Step::Kind::kPlace;
    int ticks_left = 0;  // Of `step`.
  };
  struct Reports {
    std::map<NodeId, double> nodes;
    std::map<TabletId, double> tablets;
  };

  Tablet Make(TabletLoad load, uint64_t first, uint64_t end);
  void Measure(Tablet& tablet);
  void Tick(StepCounts& counts);
  void FinishSteps();
  Reports Report();
  void Check(const std::vector<Step>& steps) const;
  void Start(const Step& step, StepCounts& counts);
  double Between(double low, double high);

  const BalanceOptions options_;
  const std::unique_ptr<Strategy> strategy_;
  std::mt19937_64 random_;
  int64_t now_nanos_ = Duration(std::chrono::days(20'000)).count();
  uint64_t next_id_ = 1;
  std::vector<NodeLoad> nodes_;
  std::map<TableId, Traffic> traffic_;
  std::vector<Tablet> tablets_;
  Reports reports_;
};

}  // namespace stele::test
