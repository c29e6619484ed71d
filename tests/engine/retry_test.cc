// A write that is sent again with its token applies once, and gets its first answer.
#include <gtest/gtest.h>

#include <functional>
#include <map>

#include "engine/rig.h"
#include "stele/limits.h"
#include "support/assertions.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;
using Numbers = std::vector<int64_t>;

constexpr WriteToken kToken{7, 1};

int64_t NumberIn(const Row& row) {
  const std::optional<Cell> cell = row.Find("f");
  return cell ? DecodeInt64(cell->value).value_or(-1) : 0;
}

// Adds 1 to row a, 10 to z and 100 to a, and returns the three results.
Numbers SendBatch(Rig& rig, bool is_retry, WriteToken token = kToken) {
  const std::vector<Mutation> batch = {Mutation("a").Increment("f", "", 1),
                                       Mutation("z").Increment("f", "", 10),
                                       Mutation("a").Increment("f", "", 100)};
  const WriteReply reply =
      rig.machine.Send("t", batch, {.token = token, .is_retry = is_retry}).value();
  Numbers numbers;
  for (const RowOutcome& outcome : reply.outcomes) numbers.push_back(NumberIn(outcome.cells));
  return numbers;
}

Numbers Stored(const Rig& rig) {
  return {NumberIn(rig.table().Get("a").value()), NumberIn(rig.table().Get("z").value())};
}

const std::map<std::string, std::function<void(Rig&)>>& Events() {
  static const std::map<std::string, std::function<void(Rig&)>> events = {
      {"nothing", [](Rig& /*rig*/) {}},
      {"flush", [](Rig& rig) { rig.table().Flush().OrThrow(); }},
      {"compaction", [](Rig& rig) { rig.table().Compact().OrThrow(); }},
      {"split", [](Rig& rig) { rig.table().Split("m").OrThrow(); }},
      {"reopening", &Rig::Reopen},
      {"power cut", &Rig::CutPowerAndReopen},
      {"wait", [](Rig& rig) { rig.machine.Pass(kRetryWindow / 2 - 1s); }},
      {"schema change", [](Rig& rig) {
         TableSchema schema = rig.table().Schema().value();
         schema.families.push_back({.name = "g" + std::to_string(schema.version)});
         rig.machine.database().AlterTable("t", schema).OrThrow();
       }}};
  return events;
}

void AfterEachPairOfEvents(const std::function<void(Rig&)>& before,
                           const std::function<void(Rig&)>& after) {
  for (const auto& [first_name, first] : Events()) {
    for (const auto& [second_name, second] : Events()) {
      SCOPED_TRACE(testing::Message() << first_name << ", then " << second_name);
      Rig rig;
      before(rig);
      first(rig);
      second(rig);
      after(rig);
    }
  }
}

TEST(Retry, OfABatch) {
  AfterEachPairOfEvents(
      [](Rig& rig) {
        EXPECT_EQ(SendBatch(rig, false), (Numbers{1, 10, 101}));
      },
      [](Rig& rig) {
        EXPECT_EQ(SendBatch(rig, true), (Numbers{1, 10, 101}));
        EXPECT_EQ(Stored(rig), (Numbers{101, 10}));
      });
}

TEST(Retry, OfARangeDeleteSparesLaterWrites) {
  const KeyRange all;
  AfterEachPairOfEvents(
      [&all](Rig& rig) {
        ASSERT_OK(rig.machine.Send("t", {}, {.delete_rows = &all, .token = kToken}));
        SendBatch(rig, false, {});
      },
      [&all](Rig& rig) {
        ASSERT_OK(
            rig.machine.Send("t", {}, {.delete_rows = &all, .token = kToken, .is_retry = true}));
        EXPECT_EQ(Stored(rig), (Numbers{101, 10}));
      });
}

TEST(Retry, OfACheckAndMutateStillReportsThatItsConditionHeld) {
  const Condition absent = Condition::Absent("f", "");
  const Mutation claim = Mutation("a").Put("f", "", EncodeInt64(5));
  const auto send = [&](Rig& rig, bool is_retry) {
    const WriteRequest request{.condition = &absent, .token = kToken, .is_retry = is_retry};
    EXPECT_TRUE(rig.machine.Send("t", {&claim, 1}, request)->outcomes.empty());
    EXPECT_EQ(Stored(rig), (Numbers{5, 0}));
  };
  AfterEachPairOfEvents([&](Rig& rig) { send(rig, false); }, [&](Rig& rig) { send(rig, true); });
}

TEST(Retry, OfAWriteThatNeverArrivedAppliesIt) {
  Rig rig;
  SendBatch(rig, false);
  EXPECT_EQ(SendBatch(rig, true, {7, 2}), (Numbers{102, 20, 202}));
  EXPECT_EQ(SendBatch(rig, true, {8, 1}), (Numbers{203, 30, 303}));
}

TEST(Retry, SettlesAWriteWhoseSyncFailed) {
  Rig rig;
  rig.Fill(0, 1, 8);
  ASSERT_OK(rig.machine.failures().Arm("log-sync:error:1"));
  const Mutation count = Mutation("a").Increment("f", "", 1);
  EXPECT_ERROR(rig.machine.Send("t", {&count, 1}, {.token = kToken}), Code::kOutcomeUnknown,
               "log-sync");
  EXPECT_EQ(Stored(rig), (Numbers{0, 0})) << "it was seen before it was durable";
  ASSERT_OK(rig.machine.Send("t", {&count, 1}, {.token = kToken, .is_retry = true}));
  rig.CutPowerAndReopen();
  EXPECT_EQ(Stored(rig), (Numbers{1, 0}));
}

TEST(Retry, ReceiptsFreeTheirSpaceAfterTheWindow) {
  Rig rig;
  SendBatch(rig, false);
  ASSERT_OK(rig.table().Flush());
  EXPECT_EQ(rig.machine.CellFiles().size(), 2U);
  rig.machine.Pass(kRetryWindow + 1s);
  rig.Collect();
  EXPECT_EQ(rig.machine.CellFiles().size(), 1U);
  EXPECT_EQ(Stored(rig), (Numbers{101, 10}));
}

}  // namespace
}  // namespace stele::test
