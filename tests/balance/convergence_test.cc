// The strategy in a closed loop: what the cluster comes to, how soon, and that it then stays so.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "balance/model_cluster.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;

constexpr double kRatePerNode = 10'000;

uint64_t Seeds() { return std::getenv("STELE_TEST_FULL") != nullptr ? 100 : 3; }

size_t Gap(const std::vector<size_t>& counts) {
  return std::ranges::max(counts) - std::ranges::min(counts);
}

bool HasEvenCounts(const ModelCluster& cluster, TableId table = 0) {
  return Gap(cluster.Counts(table)) <= 1 + cluster.Tablets(table) / cluster.nodes().size() / 16;
}

bool HasEvenLoad(const ModelCluster& cluster) {
  const std::vector<double> shares = cluster.Shares();
  return std::ranges::max(shares) <= 1.25 && std::ranges::min(shares) >= 0.45;
}

// Noise may yet show that a node is near a limit, and cause a few steps. They must die out.
void ExpectRest(ModelCluster& cluster) {
  int minutes = 0;
  while (minutes < 10 && cluster.Run(60).total() > 0) ++minutes;
  EXPECT_LT(minutes, 10) << "it never comes to rest";
  EXPECT_LE(cluster.Run(120).total(), 8 + cluster.Tablets() / 2);
}

void ExpectEvenLoadWithin(ModelCluster& cluster, double seconds) {
  EXPECT_LE(cluster.RunUntil([&] { return HasEvenLoad(cluster); }, 300), seconds);
  ExpectRest(cluster);
  EXPECT_TRUE(HasEvenLoad(cluster)) << testing::PrintToString(cluster.Shares());
}

class Convergence : public testing::TestWithParam<size_t> {
 protected:
  size_t nodes() const { return GetParam(); }
  double rate() const { return kRatePerNode * static_cast<double>(nodes()); }
  // For halving a load until each node has a piece, in rounds of about four seconds.
  double seconds_to_spread() const { return nodes() <= 8 ? 40 : 70; }

  void ForEachSeed(const std::function<void(ModelCluster&)>& test,
                   const BalanceOptions& options = {}) {
    for (uint64_t seed = 0; seed < (nodes() <= 8 ? Seeds() : Seeds() / 3) && !HasFailure();
         ++seed) {
      SCOPED_TRACE(testing::Message() << "seed " << seed);
      ModelCluster cluster(nodes(), seed, options);
      test(cluster);
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Nodes, Convergence, testing::Values(1, 2, 3, 4, 5, 6, 7, 8, 100),
                         testing::PrintToStringParamName());

TEST_P(Convergence, NewTablesArePlacedSoThatNothingMoves) {
  ForEachSeed([&](ModelCluster& cluster) {
    const std::vector tables = {cluster.AddTable(nodes() * 12, Uniform(rate())),
                                cluster.AddTable(nodes() * 2 + 1, Idle()),
                                cluster.AddTable(1, Idle()), cluster.AddTable(3, Idle())};
    EXPECT_EQ(cluster.Run(0.5).places, cluster.Tablets());
    EXPECT_EQ(cluster.Run(120).total(), 0U);
    EXPECT_LE(Gap(cluster.Counts()), 1U);
    for (const TableId table : tables) EXPECT_LE(Gap(cluster.Counts(table)), 1U);
    EXPECT_TRUE(HasEvenLoad(cluster));
  });
}

TEST_P(Convergence, OneBusyTabletIsSpreadOverAllNodes) {
  ForEachSeed([&](ModelCluster& cluster) {
    cluster.AddTable(1, Uniform(rate()));
    ExpectEvenLoadWithin(cluster, seconds_to_spread());
    EXPECT_LE(cluster.Tablets(), 4 * nodes() - 3);
  });
}

TEST_P(Convergence, AHotRangeInABusyTableIsSpreadOverAllNodes) {
  ForEachSeed([&](ModelCluster& cluster) {
    const TableId table = cluster.AddTable(nodes() * 20, Uniform(rate() / 4));
    cluster.Run(10);
    cluster.SetTraffic(table, Uniform(rate() / 4) + Uniform(rate(), 5000, 9000));
    ExpectEvenLoadWithin(cluster, seconds_to_spread());
    EXPECT_LE(cluster.Tablets(), nodes() * 24);
  });
}

TEST_P(Convergence, ZipfianLoadIsEvenedOut) {
  ForEachSeed([&](ModelCluster& cluster) {
    cluster.AddTable(nodes() * 10, Zipfian(rate()));
    if (nodes() <= 8) {
      ExpectEvenLoadWithin(cluster, seconds_to_spread());
    } else {
      // The first four rows have over 1.25 shares each.
      ExpectRest(cluster);
      EXPECT_EQ(std::ranges::count_if(cluster.Shares(), [](double s) { return s > 1.25; }), 4);
    }
    EXPECT_LE(cluster.Tablets(), nodes() * 14);
  });
}

TEST_P(Convergence, AHotRowGetsANodeToItselfAndTheRestIsShared) {
  if (nodes() == 1)
    return ForEachSeed([&](ModelCluster& cluster) {
      cluster.AddTable(1, Uniform(rate(), 77, 78));
      EXPECT_EQ(cluster.Run(60).splits, 0U);
    });
  ForEachSeed([&](ModelCluster& cluster) {
    cluster.AddTable(nodes() * 8, Uniform(rate()) + Uniform(2 * rate(), 77, 78));
    ExpectRest(cluster);
    std::vector<double> shares = cluster.Shares();
    std::ranges::sort(shares);
    const auto count = static_cast<double>(nodes());
    EXPECT_LE(shares.back(), count * 2 / 3 * 1.12);
    EXPECT_LE(shares[nodes() - 2], 1.25 * (count - shares.back()) / (count - 1));
    EXPECT_LE(cluster.Tablets(), nodes() * 10);
  });
}

TEST_P(Convergence, FixedTabletsStayAndOthersMakeRoom) {
  ForEachSeed([&](ModelCluster& cluster) {
    const NodeId first = cluster.nodes().front();
    const TableId busy = cluster.AddTable(5, Uniform(kRatePerNode * 0.8), first, /*fixed=*/true);
    const TableId idle = cluster.AddTable(5, Idle(), first, /*fixed=*/true);
    cluster.AddTable(nodes() * 8, Uniform(rate() - kRatePerNode * 0.8));
    cluster.Run(0.5);
    cluster.Skip(2h);
    ExpectEvenLoadWithin(cluster, 15);
    for (const TableId table : {busy, idle}) EXPECT_EQ(cluster.Counts(table).front(), 5U);
  });
}

TEST_P(Convergence, ANewNodeGetsItsShareAtOnce) {
  for (const double load : {0.0, rate()}) {
    ForEachSeed([&](ModelCluster& cluster) {
      const std::vector tables = {cluster.AddTable(nodes() * 20, Uniform(load / 2)),
                                  cluster.AddTable(nodes() * 7, Uniform(load / 2))};
      cluster.Run(10);
      cluster.Join();
      const size_t moves = cluster.Run(2).moves;
      EXPECT_GE(cluster.Counts().back(), nodes() * 27 / (nodes() + 1) * 9 / 10 - 1);
      EXPECT_LE(moves + cluster.Run(120).total(), 30U);
      for (const TableId table : tables) EXPECT_LE(Gap(cluster.Counts(table)), 2U);
      EXPECT_TRUE(load == 0 || HasEvenLoad(cluster));
    });
  }
}

TEST_P(Convergence, ANewNodeIsFedWhenEachOtherHasOneTablet) {
  ForEachSeed([&](ModelCluster& cluster) {
    cluster.AddTable(nodes(), Uniform(rate()));
    cluster.Run(10);
    cluster.Join();
    ExpectEvenLoadWithin(cluster, 25);
    EXPECT_LE(cluster.Tablets(), std::min(nodes() * 4, nodes() + 25));
  });
}

TEST_P(Convergence, ADeadNodesTabletsGoToAllSurvivors) {
  ForEachSeed([&](ModelCluster& cluster) {
    const NodeId doomed = cluster.Join();
    const size_t each = std::min<size_t>(nodes() * 3, 24);
    const TableId table = cluster.AddTable((nodes() + 1) * each, Uniform(rate()));
    cluster.Run(10);
    cluster.Kill(doomed);
    EXPECT_EQ(cluster.Run(0.5).places, each);
    EXPECT_EQ(cluster.Run(60).total(), 0U);
    EXPECT_LE(Gap(cluster.Counts(table)), 1U);
  });
}

TEST_P(Convergence, BusyTablesThatHaveANodeEachAreMixed) {
  ForEachSeed([&](ModelCluster& cluster) {
    std::vector<TableId> tables;
    for (const NodeId node : cluster.nodes()) {
      tables.push_back(cluster.AddTable(8, Uniform(kRatePerNode), node));
    }
    cluster.Skip(1min);
    ExpectRest(cluster);
    EXPECT_TRUE(HasEvenLoad(cluster));
    for (const TableId table : tables) EXPECT_LE(Gap(cluster.Counts(table)), 2U);
  });
}

TEST_P(Convergence, LightLoadCausesNoSteps) {
  ForEachSeed([&](ModelCluster& cluster) {
    cluster.AddTable(nodes() * 3, Uniform(450, 0, 1000));
    cluster.Run(0.5);
    EXPECT_EQ(cluster.Run(120).total(), 0U);
  });
}

TEST_P(Convergence, LoadSplitsAreMergedOnlyOnceTheyAreCold) {
  ForEachSeed([&](ModelCluster& cluster) {
    const TableId table = cluster.AddTable(1, Uniform(rate()));
    ExpectRest(cluster);
    const size_t pieces = cluster.Tablets();
    cluster.Skip(2h);
    EXPECT_EQ(cluster.Run(60).merges, 0U);

    cluster.SetTraffic(table, Idle());
    size_t moves = 0;
    for (int hour = 0; hour < 16; ++hour) {
      moves += cluster.Run(30).moves;
      cluster.Skip(1h);
    }
    EXPECT_EQ(cluster.Tablets(), 1U);
    EXPECT_LE(moves, pieces);
  });
}

TEST_P(Convergence, MergesKeepATableSpreadWithFewMoves) {
  ForEachSeed(
      [&](ModelCluster& cluster) {
        const TableId table = cluster.AddTable(nodes() * 12, Uniform(20, 0, 1));
        cluster.Run(5);
        size_t moves = 0;
        for (int hour = 0; hour < 8; ++hour) {
          cluster.Skip(1h);
          moves += cluster.Run(60).moves;
          EXPECT_TRUE(HasEvenCounts(cluster, table));
        }
        EXPECT_EQ(cluster.Tablets(), std::max<size_t>(nodes(), 2));
        EXPECT_LE(moves, nodes() * 3);
      },
      {.merge_bytes = uint64_t{1} << 40});
}

TEST_P(Convergence, EachTabletIsCompactedOncePerPeriod) {
  ForEachSeed([&](ModelCluster& cluster) {
    cluster.AddTable(nodes() * 3, Idle(), 0, /*fixed=*/true);
    EXPECT_EQ(cluster.Run(10).compactions, 0U);
    for (int week = 0; week < 2; ++week) {
      cluster.Skip(std::chrono::days(7));
      EXPECT_EQ(cluster.Run(120).compactions, nodes() * 3);
    }
  });
}

// A busy table and many cold tablets set the rules for load and for counts against each other.
TEST(Noise, CausesNoOscillation) {
  size_t steps = 0;
  for (uint64_t seed = 0; seed < Seeds(); ++seed) {
    ModelCluster cluster(8, seed);
    cluster.AddTable(30, Zipfian(30'000));
    cluster.AddTable(37, Uniform(20'000));
    cluster.AddTable(20, Uniform(40'000, 0, 1000));
    cluster.Run(600);
    steps += cluster.Run(1800).total();
  }
  EXPECT_LE(steps, Seeds() * 5);
}

TEST(Churn, EndsInBalance) {
  for (uint64_t seed = 0; seed < Seeds() * 10 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937_64 random(seed);
    const auto traffic = [&] {
      const auto rate = static_cast<double>(10'000 + random() % 50'000);
      const uint64_t first = random() % (kRows / 2);
      const std::vector kinds = {Uniform(rate), Zipfian(rate), Uniform(rate, first, first + 1000),
                                 Uniform(rate, first, 2 * first + 1000), Idle()};
      return kinds[random() % kinds.size()];
    };
    ModelCluster cluster(1 + random() % 8, seed);
    std::vector tables = {cluster.AddTable(1 + random() % 40, Uniform(10'000))};
    for (int event = 0; event < 12; ++event) {
      const std::vector<NodeId> nodes = cluster.nodes();
      const uint64_t choice = random() % 4;
      if (choice == 0 && nodes.size() < 8) {
        cluster.Join();
      } else if (choice == 1 && nodes.size() > 1) {
        cluster.Kill(nodes[random() % nodes.size()]);
      } else if (choice == 2 && tables.size() > 1) {
        cluster.SetTraffic(tables[1 + random() % (tables.size() - 1)], traffic());
      } else {
        tables.push_back(cluster.AddTable(1 + random() % 40, traffic()));
      }
      cluster.Run(static_cast<double>(random() % 12));
    }
    ExpectEvenLoadWithin(cluster, 40);
  }
}

}  // namespace
}  // namespace stele::test
