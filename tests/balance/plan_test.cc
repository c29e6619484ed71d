// Single plans, for given states of a cluster.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>

#include "balance/strategy.h"

namespace stele {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kMidnight = Duration(std::chrono::days(20'000)).count();

class PlanTest : public testing::Test {
 protected:
  static int64_t Ago(Duration duration) { return kMidnight - duration.count(); }

  void AddNodes(size_t count) {
    while (count-- > 0) nodes_.push_back({.id = nodes_.size() + 1});
  }
  // It is settled, too young to merge, and not due for compaction.
  TabletLoad& Add(TableId table, NodeId owner, double rate = 0) {
    if (owner != 0 && owner <= nodes_.size()) nodes_[owner - 1].rate += rate;
    return tablets_.emplace_back(TabletLoad{.table = table,
                                            .id = tablets_.size() + 1,
                                            .owner = owner,
                                            .rate = rate,
                                            .median = rate > 0 ? "m" : "",
                                            .made_nanos = Ago(1min),
                                            .placed_nanos = Ago(1min)});
  }

  std::vector<Step> Steps(Duration time_of_day = 0s) const {
    return NewEvenStrategy(options_)->Plan({kMidnight + time_of_day.count(), nodes_, tablets_});
  }
  std::string Plan(Duration time_of_day = 0s) const {
    constexpr const char* kKinds[] = {"place", "move", "split", "merge", "compact"};
    std::string text;
    for (const Step& step : Steps(time_of_day)) {
      text += (text.empty() ? "" : ", ") + std::string(kKinds[static_cast<int>(step.kind)]) + " " +
              std::to_string(step.tablet) + (step.node ? ">" + std::to_string(step.node) : "");
    }
    return text;
  }

  BalanceOptions options_;
  std::vector<NodeLoad> nodes_;
  std::vector<TabletLoad> tablets_;
};

TEST_F(PlanTest, NothingCanBeDoneWithoutNodesOrTablets) {
  EXPECT_EQ(Plan(), "");
  AddNodes(1);
  EXPECT_EQ(Plan(), "");
  Add(1, 0);
  nodes_[0].takes_tablets = false;
  EXPECT_EQ(Plan(), "");
}

TEST_F(PlanTest, TabletsOfDrainingAndUnknownNodesAreLeftAlone) {
  AddNodes(3);
  nodes_[0].takes_tablets = false;
  for (const NodeId owner : {1, 1, 1, 9, 9, 9}) Add(1, owner, 5000).made_nanos = Ago(1000h);
  EXPECT_EQ(Plan(), "");
}

TEST_F(PlanTest, ADrainingNodesTabletsArePlacedByTableAndLoad) {
  AddNodes(4);
  nodes_[0].takes_tablets = false;
  Add(1, 2, 9000);
  Add(1, 3, 9000);
  for (int i = 0; i < 3; ++i) Add(1, 4, 100);
  Add(1, 0, 0).busy = true;
  Add(1, 0, 8000);
  Add(2, 2);
  Add(2, 4);
  Add(2, 0);
  EXPECT_EQ(Plan(), "place 6>4, place 5>3, place 9>2");
}

TEST_F(PlanTest, AnEmptyNodeDoesNotRecoverADeadOneAlone) {
  AddNodes(4);
  for (NodeId i = 0; i < 160; ++i) Add(1, i % 4);
  std::map<NodeId, int> placed;
  for (const Step& step : Steps()) ++placed[step.node];
  EXPECT_EQ(placed, (std::map<NodeId, int>{{1, 9}, {2, 9}, {3, 9}, {4, 13}}));
}

TEST_F(PlanTest, ATabletMovesRatherThanSplitsIfThatIsEnough) {
  AddNodes(2);
  Add(1, 1, 1000);
  Add(1, 1, 1000);
  Add(1, 2);
  Add(1, 2);
  EXPECT_EQ(Plan(), "move 0>2");
}

TEST_F(PlanTest, ATabletSplitsOnlyIfSettledDivisibleAndBusy) {
  AddNodes(2);
  TabletLoad& tablet = Add(1, 1, 1000);
  const TabletLoad original = tablet;
  EXPECT_EQ(Plan(), "split 0");
  const auto plan_with = [&](auto TabletLoad::*field, auto value) {
    tablet = original;
    tablet.*field = value;
    return Plan();
  };
  EXPECT_EQ(plan_with(&TabletLoad::fixed, true), "");
  EXPECT_EQ(plan_with(&TabletLoad::busy, true), "");
  EXPECT_EQ(plan_with(&TabletLoad::median, ""), "");
  EXPECT_EQ(plan_with(&TabletLoad::placed_nanos, Ago(2s)), "");
  EXPECT_EQ(plan_with(&TabletLoad::placed_nanos, Ago(-1s)), "");
  EXPECT_EQ(plan_with(&TabletLoad::placed_nanos, Ago(-1h)), "split 0");
  nodes_[0].rate = 490;
  EXPECT_EQ(plan_with(&TabletLoad::rate, 490), "");
}

TEST_F(PlanTest, NeighboursMergeOnlyIfSmallColdAndOld) {
  AddNodes(1);
  Add(1, 1).made_nanos = Ago(2h);
  TabletLoad& right = Add(1, 1);
  right.made_nanos = Ago(2h);
  const TabletLoad original = right;
  EXPECT_EQ(Plan(), "merge 0");
  const auto plan_with = [&](auto TabletLoad::*field, auto value) {
    right = original;
    right.*field = value;
    return Plan();
  };
  EXPECT_EQ(plan_with(&TabletLoad::table, 2), "");
  EXPECT_EQ(plan_with(&TabletLoad::fixed, true), "");
  EXPECT_EQ(plan_with(&TabletLoad::busy, true), "");
  EXPECT_EQ(plan_with(&TabletLoad::bytes, options_.merge_bytes), "");
  EXPECT_EQ(plan_with(&TabletLoad::rate, 20), "");
  EXPECT_EQ(plan_with(&TabletLoad::made_nanos, Ago(59min)), "");
  EXPECT_EQ(plan_with(&TabletLoad::placed_nanos, Ago(1s)), "");
  nodes_[0].rate = 100;
  EXPECT_EQ(plan_with(&TabletLoad::rate, 0), "");
}

TEST_F(PlanTest, CompactionsGoOldestFirstOnATenthOfTheNodes) {
  AddNodes(20);
  for (NodeId i = 0; i < 40; ++i) Add(1, 1 + i / 2).major_nanos = Ago(2000h - 1h * i);
  EXPECT_EQ(Plan(), "compact 0, compact 2");
  tablets_[0].is_compact = true;
  tablets_[2].major_nanos = Ago(1h);
  EXPECT_EQ(Plan(), "compact 1, compact 3");
  tablets_[0].busy = tablets_[0].compacting = true;
  EXPECT_EQ(Plan(), "compact 3");
  tablets_[39].busy = tablets_[39].compacting = true;
  EXPECT_EQ(Plan(), "");
}

TEST_F(PlanTest, CompactionsStartOnlyOffPeak) {
  AddNodes(1);
  Add(1, 1).made_nanos = Ago(1000h);
  const auto hours = [&](std::chrono::minutes start, std::chrono::minutes end) {
    options_.off_peak_start = start;
    options_.off_peak_end = end;
    std::string marks;
    for (int hour = 0; hour < 24; ++hour) marks += Plan(1h * hour) == "compact 0" ? '#' : '.';
    return marks;
  };
  EXPECT_EQ(hours(2h, 5h), "..###...................");
  EXPECT_EQ(hours(22h, 90min), "##....................##");
  EXPECT_EQ(hours(23h, 0h), ".......................#");
  EXPECT_EQ(hours(7h, 7h), "########################");
  options_.major_period = 0s;
  EXPECT_EQ(hours(0h, 0h), "........................");
}

// Records how long each plan takes: --gtest_output=xml shows it.
TEST_F(PlanTest, AHundredThousandTablets) {
  for (const size_t tables : {1, 100, 10'000, 100'000}) {
    const auto timed = [&](const std::string& what) {
      const auto start = std::chrono::steady_clock::now();
      std::vector<Step> steps = Steps();
      RecordProperty(what + "_us_" + std::to_string(tables),
                     static_cast<int>((std::chrono::steady_clock::now() - start) / 1us));
      return steps;
    };
    nodes_.clear();
    tablets_.clear();
    AddNodes(100);
    for (size_t i = 0; i < 100'000; ++i) Add(1 + i * tables / 100'000, 0);
    const std::vector<Step> places = timed("place");
    ASSERT_EQ(places.size(), tablets_.size());
    for (const Step& step : places) tablets_[step.tablet].owner = step.node;
    for (NodeLoad& node : nodes_) node.rate = 10'000;
    EXPECT_EQ(timed("steady").size(), 0U);

    AddNodes(20);
    const std::vector<Step> moves = timed("join");
    EXPECT_EQ(moves.size(), 20 * options_.moves_per_target);
    EXPECT_TRUE(std::ranges::all_of(moves, [](const Step& step) { return step.node > 100; }));

    const std::string plan = Plan();
    std::ranges::reverse(nodes_);
    EXPECT_EQ(Plan(), plan);
  }
}

}  // namespace
}  // namespace stele
