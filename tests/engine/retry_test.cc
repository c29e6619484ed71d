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

// The batch adds 1 to row a, 10 to z and 100 to a. Sends those at `positions`, or all if there are
// none, and returns their results.
Numbers SendBatch(Rig& rig, bool is_retry, WriteToken token = kToken,
                  const std::vector<uint32_t>& positions = {}) {
  const std::vector<Mutation> batch = {Mutation("a").Increment("f", "", 1),
                                       Mutation("z").Increment("f", "", 10),
                                       Mutation("a").Increment("f", "", 100)};
  std::vector<Mutation> part = positions.empty() ? batch : std::vector<Mutation>();
  for (const uint32_t position : positions) part.push_back(batch[position]);
  const WriteReply reply =
      rig.machine.Send("t", part, {.token = token, .is_retry = is_retry, .positions = positions})
          .value();
  Numbers numbers(part.size());
  for (const RowOutcome& outcome : reply.outcomes) {
    numbers.at(outcome.index) = NumberIn(outcome.cells);
  }
  return numbers;
}

Status DeleteRange(Rig& rig, const KeyRange& rows, bool is_retry) {
  return rig.machine.Send("t", {}, {.delete_rows = &rows, .token = kToken, .is_retry = is_retry})
      .status();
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
      {"merge", [](Rig& rig) { rig.table().Merge("m").OrThrow(); }},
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
                           const std::function<void(Rig&)>& after,
                           const std::vector<std::string>& splits = {}) {
  for (const auto& [first_name, first] : Events()) {
    for (const auto& [second_name, second] : Events()) {
      SCOPED_TRACE(testing::Message() << first_name << ", then " << second_name);
      Rig rig({}, {.families = {{.name = "f"}}}, splits);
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

TEST(Retry, OfABatchThatIsCutUpOtherwise) {
  AfterEachPairOfEvents(
      [](Rig& rig) { EXPECT_EQ(SendBatch(rig, false, kToken, {1}), Numbers{10}); },
      [](Rig& rig) {
        EXPECT_EQ(SendBatch(rig, true), (Numbers{1, 10, 101}));
        EXPECT_EQ(SendBatch(rig, true, kToken, {0, 2}), (Numbers{1, 101}));
        EXPECT_EQ(SendBatch(rig, true, kToken, {1}), Numbers{10});
        EXPECT_EQ(Stored(rig), (Numbers{101, 10}));
      });
}

TEST(Retry, ThatOvertakesItsFirstSending) {
  AfterEachPairOfEvents([](Rig& rig) { SendBatch(rig, true); },
                        [](Rig& rig) {
                          EXPECT_EQ(SendBatch(rig, false), (Numbers{1, 10, 101}));
                          EXPECT_EQ(Stored(rig), (Numbers{101, 10}));
                        },
                        {"m"});
}

TEST(Retry, ThatMissedItsConditionStopsALateFirstSending) {
  const Condition exists = Condition::Exists("f", "");
  const Mutation claim = Mutation("a").Put("f", "", EncodeInt64(5));
  const auto holds = [&](Rig& rig, bool is_retry) {
    const WriteRequest request{.condition = &exists, .token = kToken, .is_retry = is_retry};
    return rig.machine.Send("t", {&claim, 1}, request)->outcomes.empty();
  };
  AfterEachPairOfEvents([&](Rig& rig) { EXPECT_FALSE(holds(rig, true)); },
                        [&](Rig& rig) {
                          SendBatch(rig, false, {});
                          EXPECT_FALSE(holds(rig, false));
                          EXPECT_EQ(Stored(rig), (Numbers{101, 10}));
                        });
}

TEST(Retry, OfARangeDeleteTakesJustWhatNoEarlierSendingCovered) {
  const std::vector<std::string> rows = {"a", "c", "k", "n", "x", "z"};
  AfterEachPairOfEvents(
      [&rows](Rig& rig) {
        ASSERT_OK(DeleteRange(rig, {"b", "d"}, false));
        ASSERT_OK(DeleteRange(rig, {"m", "p"}, false));
        for (const std::string& row : rows) ASSERT_OK(rig.table().Put(row, "f", "", "later"));
      },
      [](Rig& rig) {
        const auto left = [&rig] {
          std::string keys;
          for (const Result<Row>& row : rig.table().Scan()) keys += row->key();
          return keys;
        };
        ASSERT_OK(DeleteRange(rig, {"b", "y"}, true));
        EXPECT_EQ(left(), "acnz");
        ASSERT_OK(rig.table().Put("k", "f", "", "later still"));
        rig.CutPowerAndReopen();
        ASSERT_OK(DeleteRange(rig, {"b", "y"}, true));
        ASSERT_OK(DeleteRange(rig, {"d", "m"}, false));
        EXPECT_EQ(left(), "acknz");
      },
      {"m"});
}

TEST(Retry, APassingRefusalIsNotRememberedOrOvertaken) {
  Rig rig;
  SendBatch(rig, false, {});
  ASSERT_OK(rig.table().Flush());
  rig.Reopen();
  ASSERT_OK(rig.table().Put("b", "f", "", "opens the tablet"));
  const std::vector<Mutation> batch = {Mutation("0").Increment("f", "", 1),
                                       Mutation("a").Increment("f", "", 1),
                                       Mutation("a").Put("f", "", EncodeInt64(7))};
  StoreReads& reads = rig.machine.store_reads();
  reads.failure = Code::kUnavailable;
  reads.failing = reads.count + 1;
  const WriteReply first = *rig.machine.Send("t", batch, {.token = kToken});
  EXPECT_OK(first.outcomes.at(0).status);
  EXPECT_ERROR(first.outcomes.at(1).status, Code::kUnavailable, "a read failed");
  EXPECT_ERROR(first.outcomes.at(2).status, Code::kUnavailable, "a read failed");

  const WriteReply second = *rig.machine.Send("t", batch, {.token = kToken, .is_retry = true});
  ASSERT_EQ(second.outcomes.size(), 2);
  EXPECT_EQ(NumberIn(second.outcomes[0].cells), 1);
  EXPECT_EQ(NumberIn(second.outcomes[1].cells), 102);
  EXPECT_EQ(Stored(rig), (Numbers{7, 10}));
}

TEST(Retry, NeedsAPositionForEachRowAndRisingOnes) {
  Rig rig;
  const std::vector<Mutation> batch(2, Mutation("a").Put("f", "", "v"));
  for (const std::vector<uint32_t>& positions : {std::vector<uint32_t>{4}, {4, 4}, {4, 3}}) {
    EXPECT_ERROR(rig.machine.Send("t", batch, {.token = kToken, .positions = positions}),
                 Code::kInvalidArgument, "position");
  }
}

TEST(Retry, AFirstSendingReadsNoReceiptsOfOtherFirstSendings) {
  Rig rig;
  const Mutation put = Mutation("a").Put("f", "", "v");
  for (const uint64_t client : {1, 9})
    ASSERT_OK(rig.machine.Send("t", {&put, 1}, {.token = {client, 1}}));
  ASSERT_OK(rig.table().Flush());
  rig.Reopen();
  ASSERT_OK(rig.machine.Send("t", {&put, 1}, {}));
  const uint64_t reads = rig.machine.store_reads().count;
  ASSERT_OK(rig.machine.Send("t", {&put, 1}, {.token = kToken}));
  EXPECT_EQ(rig.machine.store_reads().count, reads);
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
