#include "tablet/load_meter.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <thread>

namespace stele {
namespace {

using Cause = HotSpot::Cause;
// The row of the request with that number, given a random number below 1000.
using Rows = std::function<std::string(uint64_t request, uint64_t random)>;

std::string Key(uint64_t number) { return fmt::format("k{:09}", number); }

class Meter {
 public:
  explicit Meter(uint64_t seed, const std::string& first_row = "")
      : random_(seed), meter_(first_row) {
    meter_.Shape();
  }

  // Sends as many requests between each two calls of Shape.
  LoadShape Run(const Rows& rows, int shapes = 8, int requests = 600) {
    LoadShape shape;
    for (int i = 0; i < shapes; ++i) {
      for (int j = 0; j < requests; ++j) meter_.Count(Next(rows));
      shape = meter_.Shape();
    }
    return shape;
  }
  // Of the requests that are to come.
  double PartBefore(const std::string& row, const Rows& rows) {
    int before = 0;
    for (int i = 0; i < 2000; ++i) before += Next(rows) < row ? 1 : 0;
    return before / 2000.0;
  }

 private:
  std::string Next(const Rows& rows) { return rows(++requests_, random_() % 1000); }

  std::mt19937_64 random_;
  LoadMeter meter_;
  uint64_t requests_ = 0;
};

constexpr uint64_t kSeeds = 20;

void ExpectCut(const Rows& rows, double least, double most) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    Meter meter(seed);
    const LoadShape shape = meter.Run(rows);
    ASSERT_EQ(shape.incurable, std::nullopt) << "seed " << seed;
    EXPECT_NEAR(meter.PartBefore(shape.median, rows), (least + most) / 2, (most - least) / 2)
        << "seed " << seed << " cuts at " << shape.median;
  }
}

void ExpectIncurable(const Rows& rows, Cause cause) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const LoadShape shape = Meter(seed).Run(rows);
    EXPECT_EQ(shape.incurable, cause) << "seed " << seed;
    EXPECT_EQ(shape.median, "");
  }
}

TEST(LoadMeter, KnowsNoShapeUntilItHasSamples) {
  LoadMeter meter("");
  for (uint64_t i = 0; i < 1000; ++i) meter.Count(Key(i), 3);
  EXPECT_EQ(meter.count(), 3000U);
  for (int call = 0; call < 2; ++call) {
    const LoadShape shape = meter.Shape();
    EXPECT_EQ(shape.median, "");
    EXPECT_EQ(shape.incurable, std::nullopt);
    for (int i = 0; i < 20; ++i) meter.Count("row");
  }
}

TEST(LoadMeter, HalvesSteadyRequests) {
  ExpectCut([](uint64_t, uint64_t random) { return Key(random); }, 0.38, 0.62);
  ExpectCut([](uint64_t, uint64_t random) { return Key(1'000'000 / (random + 1)); }, 0.38, 0.62);
  ExpectCut([](uint64_t request, uint64_t) { return Key(request % 12); }, 0.3, 0.7);
  ExpectCut([](uint64_t, uint64_t random) { return std::string(900, 'x') + Key(random); }, 0.38,
            0.62);
}

TEST(LoadMeter, CutsBesideARowThatHasMostRequests) {
  ExpectCut([](uint64_t, uint64_t random) { return Key(random < 700 ? 0 : random); }, 0.65, 0.75);
  ExpectCut([](uint64_t, uint64_t random) { return Key(random < 700 ? 5000 : random); }, 0.25,
            0.35);
  ExpectCut([](uint64_t, uint64_t random) { return std::string(1 + random % 2, 'a'); }, 0.45, 0.55);
}

TEST(LoadMeter, NoSplitCuresOneRow) {
  ExpectIncurable([](uint64_t, uint64_t) { return "row"; }, Cause::kOneRow);
  ExpectIncurable([](uint64_t, uint64_t random) { return Key(random < 60 ? random : 30); },
                  Cause::kOneRow);
}

TEST(LoadMeter, NoSplitCuresRisingOrFallingKeys) {
  ExpectIncurable([](uint64_t request, uint64_t) { return Key(request); }, Cause::kRisingKeys);
  ExpectIncurable([](uint64_t request, uint64_t) { return Key(999'999 - request); },
                  Cause::kRisingKeys);
  // Several writers, who are not quite in step.
  ExpectIncurable([](uint64_t request, uint64_t random) { return Key(request + random / 4); },
                  Cause::kRisingKeys);
}

TEST(LoadMeter, PartsTwoSeriesOfRisingKeysBetweenThem) {
  for (const uint64_t part : {300, 450, 550, 700}) {
    const Rows rows = [part](uint64_t request, uint64_t random) {
      return random < part ? "a" + Key(request) : "b" + Key(request);
    };
    const double share = static_cast<double>(part) / 1000;
    ExpectCut(rows, share - 0.05, share + 0.05);
  }
}

TEST(LoadMeter, FollowsAChangeOfRowsAndOfRate) {
  for (const auto& [before, after] : {std::pair(50'000, 200), std::pair(10, 20'000)}) {
    Meter meter(1);
    meter.Run([](uint64_t, uint64_t random) { return Key(random); }, 3, before);
    const Rows later = [](uint64_t, uint64_t random) { return Key(5000 + random); };
    EXPECT_NEAR(meter.PartBefore(meter.Run(later, 8, after).median, later), 0.5, 0.12);
  }
}

TEST(LoadMeter, WeighsBatchesByTheirRows) {
  LoadMeter meter("");
  LoadShape shape;
  for (uint64_t i = 0; i < 100'000; ++i) {
    if (i % 5000 == 0) shape = meter.Shape();
    meter.Count(Key(i * 7 % 100), i * 7 % 100 < 90 ? 1 : 40);
  }
  EXPECT_GT(shape.median, Key(91));
}

TEST(LoadMeter, NeverCutsAtOrBeforeTheFirstRow) {
  const Rows rows = [](uint64_t, uint64_t random) { return Key(random); };
  EXPECT_GT(Meter(1, Key(700)).Run(rows).median, Key(700));
}

TEST(LoadMeter, CountsEveryThreadsRequests) {
  LoadMeter meter("");
  const auto send = [&meter] {
    for (uint64_t i = 0; i < 20'000; ++i) {
      meter.Count(Key(i * 7 % 100));
      if (i % 1000 == 0) meter.Shape();
    }
  };
  std::thread other(send);
  send();
  other.join();
  EXPECT_EQ(meter.count(), 40'000U);
}

}  // namespace
}  // namespace stele
