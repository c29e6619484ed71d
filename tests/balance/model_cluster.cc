#include "balance/model_cluster.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace stele::test {
namespace {

constexpr Duration kTick = std::chrono::milliseconds(500);
// A rate is an average over this long, so it starts from nothing in a new place.
constexpr Duration kWindow = std::chrono::seconds(2);
constexpr size_t kItemized = 16;
constexpr double kNodeNoise = 0.03;
constexpr double kTabletNoise = 0.05;

double Real(auto number) { return static_cast<double>(number); }

}  // namespace

Traffic Idle() { return Uniform(0); }

Traffic Uniform(double rate, uint64_t first, uint64_t end) {
  return [=](uint64_t row) {
    return rate * Real(std::clamp(row, first, end) - first) / Real(end - first);
  };
}

Traffic Zipfian(double rate) {
  return [=](uint64_t row) { return rate * std::log1p(Real(row)) / std::log1p(Real(kRows)); };
}

Traffic operator+(const Traffic& a, const Traffic& b) {
  return [=](uint64_t row) { return a(row) + b(row); };
}

ModelCluster::ModelCluster(size_t nodes, uint64_t seed, const BalanceOptions& options)
    : options_(options), strategy_(NewEvenStrategy(options)), random_(seed) {
  for (size_t i = 0; i < nodes; ++i) Join();
}

double ModelCluster::Between(double low, double high) {
  return low + (high - low) * std::ldexp(Real(random_()), -64);
}

NodeId ModelCluster::Join() { return nodes_.emplace_back(NodeLoad{.id = next_id_++}).id; }

void ModelCluster::Kill(NodeId node) {
  std::erase_if(nodes_, [&](const NodeLoad& other) { return other.id == node; });
  for (Tablet& tablet : tablets_) {
    if (tablet.step == Step::Kind::kMerge || tablet.server == node || tablet.load.owner == node) {
      tablet.ticks_left = 0;
      tablet.load.owner = tablet.server = tablet.server == node ? 0 : tablet.server;
    }
  }
}

ModelCluster::Tablet ModelCluster::Make(TabletLoad load, uint64_t first, uint64_t end) {
  load.id = next_id_++;
  load.made_nanos = load.placed_nanos = now_nanos_;
  Tablet tablet{.load = load, .first = first, .end = end, .server = load.owner};
  Measure(tablet);
  return tablet;
}

void ModelCluster::Measure(Tablet& tablet) {
  const Traffic& before = traffic_.at(tablet.load.table);
  const double base = before(tablet.first);
  tablet.rate = before(tablet.end) - base;
  tablet.median = 0;
  if (tablet.rate == 0) return;
  const double half = base + tablet.rate * Between(0.42, 0.58);  // As a sample would find it.
  uint64_t row = tablet.first;
  for (uint64_t step = kRows; step > 0; step /= 2) {
    if (row + step < tablet.end && before(row + step) <= half) row += step;
  }
  const double left = before(row) - base;
  const double right = before(tablet.end) - before(row + 1);
  if (std::max(left, right) >= tablet.rate / 10) tablet.median = left >= right ? row : row + 1;
}

TableId ModelCluster::AddTable(size_t tablets, Traffic traffic, NodeId owner, bool fixed) {
  const TableId table = next_id_++;
  traffic_[table] = std::move(traffic);
  for (size_t i = 0; i < tablets; ++i) {
    tablets_.push_back(Make({.table = table, .owner = owner, .bytes = 1 << 20, .fixed = fixed},
                            kRows * i / tablets, kRows * (i + 1) / tablets));
  }
  return table;
}

void ModelCluster::SetTraffic(TableId table, Traffic traffic) {
  traffic_[table] = std::move(traffic);
  for (Tablet& tablet : tablets_) {
    const uint64_t median = tablet.median;
    Measure(tablet);
    if (tablet.ticks_left > 0 && tablet.step == Step::Kind::kSplit) tablet.median = median;
  }
}

ModelCluster::Reports ModelCluster::Report() {
  std::map<NodeId, std::vector<std::pair<double, TabletId>>> hosted;
  for (const Tablet& tablet : tablets_) {
    if (tablet.server == 0 || tablet.rate == 0) continue;
    const double seen = std::min(Real(now_nanos_ - tablet.load.placed_nanos) / kWindow.count(), 1.);
    const double noise = Between(1 - kTabletNoise, 1 + kTabletNoise);
    hosted[tablet.server].emplace_back(tablet.rate * seen * noise, tablet.load.id);
  }
  Reports reports;
  for (auto& [node, rates] : hosted) {
    const double noise = Between(1 - kNodeNoise, 1 + kNodeNoise);
    for (const auto& rate : rates) reports.nodes[node] += rate.first * noise;
    const auto end = rates.begin() + static_cast<ptrdiff_t>(std::min(rates.size(), kItemized));
    std::nth_element(rates.begin(), end, rates.end(), std::greater());
    for (auto at = rates.begin(); at != end; ++at) reports.tablets[at->second] = at->first * noise;
  }
  return reports;
}

void ModelCluster::FinishSteps() {
  std::vector<Tablet> next;
  next.reserve(tablets_.size());
  for (size_t i = 0; i < tablets_.size(); ++i) {
    Tablet& tablet = tablets_[i];
    TabletLoad& load = tablet.load;
    const bool finishes = tablet.ticks_left == 1;
    tablet.ticks_left = std::max(tablet.ticks_left - 1, 0);
    if (!finishes) {
      next.push_back(tablet);
    } else if (tablet.step == Step::Kind::kSplit) {
      load.bytes /= 2;
      next.push_back(Make(load, tablet.first, tablet.median));
      next.push_back(Make(load, tablet.median, tablet.end));
    } else if (tablet.step == Step::Kind::kMerge) {
      const Tablet& right = tablets_[++i];
      load.bytes += right.load.bytes;
      next.push_back(Make(load, tablet.first, right.end));
    } else {
      (tablet.step == Step::Kind::kCompact ? load.major_nanos : load.placed_nanos) = now_nanos_;
      tablet.server = load.owner;
      next.push_back(tablet);
    }
  }
  tablets_ = std::move(next);
}

void ModelCluster::Check(const std::vector<Step>& steps) const {
  const std::vector<NodeId> live = nodes();
  std::set<size_t> involved;
  std::map<NodeId, size_t> given, arriving, compacting;
  for (const Tablet& tablet : tablets_) {
    if (tablet.ticks_left == 0) continue;
    if (tablet.step == Step::Kind::kMove) ++arriving[tablet.load.owner];
    if (tablet.step == Step::Kind::kCompact) ++compacting[tablet.load.owner];
  }
  for (const Step& step : steps) {
    const size_t end = step.tablet + (step.kind == Step::Kind::kMerge ? 2 : 1);
    ASSERT_LE(end, tablets_.size());
    const TabletLoad& load = tablets_[step.tablet].load;
    for (size_t i = step.tablet; i < end; ++i) {
      ASSERT_TRUE(involved.insert(i).second) << "a tablet is in two steps";
      ASSERT_EQ(tablets_[i].ticks_left, 0) << "a busy tablet is in a step";
      ASSERT_EQ(tablets_[i].load.table, load.table);
      ASSERT_EQ(tablets_[i].load.owner == 0, step.kind == Step::Kind::kPlace);
    }
    if (step.kind == Step::Kind::kPlace || step.kind == Step::Kind::kMove) {
      ASSERT_TRUE(std::ranges::binary_search(live, step.node));
      ASSERT_NE(step.node, load.owner);
    } else if (step.kind == Step::Kind::kCompact) {
      ASSERT_EQ(++compacting[load.owner], 1U);
      ASSERT_LE(compacting.size(), (live.size() + 9) / 10);
    }
    ASSERT_TRUE(!load.fixed || step.kind == Step::Kind::kPlace ||
                step.kind == Step::Kind::kCompact);
    if (step.kind == Step::Kind::kMove) {
      ASSERT_LE(++given[load.owner], options_.moves_per_source);
      ASSERT_LE(++arriving[step.node], options_.moves_per_target);
    }
    ASSERT_TRUE(step.kind != Step::Kind::kSplit || tablets_[step.tablet].median != 0);
  }
  for (size_t i = 0; i < tablets_.size(); ++i) {
    ASSERT_TRUE(tablets_[i].load.owner != 0 || involved.contains(i)) << "left without an owner";
  }
}

void ModelCluster::Start(const Step& step, StepCounts& counts) {
  Tablet& tablet = tablets_[step.tablet];
  tablet.step = step.kind;
  tablet.ticks_left = 1 + static_cast<int>(random_() % 2);
  switch (step.kind) {
    case Step::Kind::kPlace:
    case Step::Kind::kMove:
      ++(step.kind == Step::Kind::kPlace ? counts.places : counts.moves);
      tablet.load.owner = step.node;
      break;
    case Step::Kind::kSplit:
      ++counts.splits;
      break;
    case Step::Kind::kMerge: {
      ++counts.merges;
      Tablet& right = tablets_[step.tablet + 1];
      right.step = tablet.step;
      right.ticks_left = tablet.ticks_left;
      right.load.owner = tablet.load.owner;
      break;
    }
    case Step::Kind::kCompact:
      ++counts.compactions;
      tablet.ticks_left += 2;
      break;
  }
}

void ModelCluster::Tick(StepCounts& counts) {
  const Reports late = std::exchange(reports_, {});
  now_nanos_ += kTick.count();
  FinishSteps();
  reports_ = Report();

  for (NodeLoad& node : nodes_)
    node.rate = late.nodes.contains(node.id) ? late.nodes.at(node.id) : 0;
  std::vector<TabletLoad> loads;
  loads.reserve(tablets_.size());
  for (const Tablet& tablet : tablets_) {
    TabletLoad& load = loads.emplace_back(tablet.load);
    load.busy = tablet.ticks_left > 0;
    load.compacting = load.busy && tablet.step == Step::Kind::kCompact;
    if (const auto found = late.tablets.find(load.id); found != late.tablets.end()) {
      load.rate = found->second;
      load.median = tablet.median != 0 ? "some row" : "";
    }
  }
  const std::vector<Step> steps = strategy_->Plan({now_nanos_, nodes_, loads});
  ASSERT_NO_FATAL_FAILURE(Check(steps));
  for (const Step& step : steps) Start(step, counts);
}

StepCounts ModelCluster::Run(double seconds) {
  StepCounts counts;
  for (int i = 0; i < 2 * seconds; ++i) Tick(counts);
  return counts;
}

double ModelCluster::RunUntil(const std::function<bool()>& done, double most_seconds) {
  double seconds = 0;
  for (; seconds < most_seconds && !done(); seconds += 0.5) Run(0.5);
  return seconds;
}

std::vector<NodeId> ModelCluster::nodes() const {
  std::vector<NodeId> ids(nodes_.size());
  std::ranges::transform(nodes_, ids.begin(), &NodeLoad::id);
  return ids;
}

std::vector<size_t> ModelCluster::Counts(TableId table) const {
  std::vector<size_t> counts(nodes_.size());
  for (const Tablet& tablet : tablets_) {
    if (tablet.server == 0 || (table != 0 && tablet.load.table != table)) continue;
    ++counts[std::ranges::lower_bound(nodes_, tablet.server, {}, &NodeLoad::id) - nodes_.begin()];
  }
  return counts;
}

size_t ModelCluster::Tablets(TableId table) const {
  return std::ranges::count_if(
      tablets_, [&](const Tablet& tablet) { return table == 0 || tablet.load.table == table; });
}

std::vector<double> ModelCluster::Shares() const {
  std::vector<double> rates(nodes_.size());
  double total = 0;
  for (const Tablet& tablet : tablets_) {
    total += tablet.rate;
    if (tablet.server == 0) continue;
    const auto node = std::ranges::lower_bound(nodes_, tablet.server, {}, &NodeLoad::id);
    rates[node - nodes_.begin()] += tablet.rate;
  }
  for (double& rate : rates) rate *= Real(rates.size()) / total;
  return rates;
}

}  // namespace stele::test
