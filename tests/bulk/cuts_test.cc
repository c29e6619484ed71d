#include "bulk/cuts.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "bulk/load.h"

namespace stele::bulk {
namespace {

using Keys = std::span<const KeySample::Key>;

// By trying every division.
uint64_t LightestHeaviest(Keys keys, size_t parts) {
  uint64_t best = TotalWeight(keys);
  for (size_t first = 1; parts > 1 && first < keys.size(); ++first) {
    best = std::min(best, std::max(TotalWeight(keys.first(first)),
                                   LightestHeaviest(keys.subspan(first), parts - 1)));
  }
  return best;
}

TEST(Cuts, NoDivisionHasALighterHeaviestPart) {
  std::mt19937_64 random(6);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure can be replayed.
  for (int round = 0; round < 3000; ++round) {
    std::vector<KeySample::Key> keys(1 + random() % 10);
    std::string row;
    for (KeySample::Key& key : keys) key = {row += 'a', random() % (random() % 4 == 0 ? 200 : 6)};
    const size_t parts = 1 + random() % 6;
    const std::vector<std::string> cuts = EvenCuts(keys, parts);
    ASSERT_EQ(cuts.size() + 1, std::min(parts, keys.size())) << round;
    uint64_t heaviest = 0;
    for (const KeyRange& rows : RangesBetween(cuts)) {
      ASSERT_FALSE(KeysWithin(keys, rows).empty()) << round;
      heaviest = std::max(heaviest, TotalWeight(KeysWithin(keys, rows)));
    }
    ASSERT_EQ(heaviest, LightestHeaviest(keys, parts)) << round;
  }
}

TEST(Cuts, AreShortAndKeepCharactersWhole) {
  EXPECT_EQ(CutBetween("apple", "banana"), "b");
  EXPECT_EQ(CutBetween("app", "apple"), "appl");
  EXPECT_EQ(CutBetween("cafe", "cafés"), "café");
  EXPECT_EQ(CutBetween("日付", "日本語"), "日本");
  EXPECT_EQ(CutBetween("a", "\x80\x80\x80\x80\x80\x80"), "\x80\x80\x80\x80");
}

TEST(Cuts, TabletsStartHalfFullAndSpreadOverNodes) {
  constexpr uint64_t kMiB = 1 << 20;
  EXPECT_EQ(TabletsFor(0, 3, 1024 * kMiB), 1);
  EXPECT_EQ(TabletsFor(40 * kMiB, 3, 1024 * kMiB), 2);
  EXPECT_EQ(TabletsFor(400 * kMiB, 3, 1024 * kMiB), 3);
  EXPECT_EQ(TabletsFor(2000 * kMiB, 1, 1024 * kMiB), 4);
  EXPECT_EQ(TabletsFor(2000 * kMiB, 3, 1024 * kMiB), 6);
}

}  // namespace
}  // namespace stele::bulk
