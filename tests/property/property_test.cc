// The engine against the model, on random histories.
//
//   STELE_TEST_SEED=N    starts at that seed, and plays only it
//   STELE_TEST_SEEDS=N   plays that many
//   STELE_TEST_FULL=1    plays many more than usual
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "property/player.h"
#include "property/shrinker.h"

namespace stele::property {
namespace {

constexpr uint64_t kUsualSeeds = 600;
constexpr uint64_t kFullSeeds = 12'000;

std::optional<uint64_t> Setting(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return std::nullopt;
  return std::stoull(text);
}

std::string Report(History history, const Divergence& found) {
  history.steps.resize(found.steps);
  const History shrunk = Shrink(history);
  Tally ignored;
  const std::optional<Divergence> again = Play(shrunk, ignored);
  return again ? Describe(shrunk) + again->what : Describe(history) + found.what;
}

TEST(Property, EngineAgreesWithModel) {
  const std::optional<uint64_t> chosen = Setting("STELE_TEST_SEED");
  const uint64_t usual = Setting("STELE_TEST_FULL") == 1 ? kFullSeeds : kUsualSeeds;
  const uint64_t first = chosen.value_or(1);
  const uint64_t count = Setting("STELE_TEST_SEEDS").value_or(chosen ? 1 : usual);
  Tally tally;
  for (uint64_t seed = first; seed - first < count; ++seed) {
    std::cout << "\rseed " << seed << std::flush;  // In case of a crash.
    const History history = GenerateHistory(seed);
    if (const std::optional<Divergence> found = Play(history, tally)) {
      FAIL() << "STELE_TEST_SEED=" << seed << " diverges at step " << found->steps << ". Shrunk:\n"
             << Report(history, *found);
    }
  }
  std::cout << "\rcompared " << tally.calls << " calls, " << tally.refused_calls
            << " of them refused, and " << tally.cells << " cells\n";
  if (count < 100) return;
  EXPECT_LT(tally.refused_calls, tally.calls / 4);
  EXPECT_GT(tally.cells, tally.calls);
}

}  // namespace
}  // namespace stele::property
