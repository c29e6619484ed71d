// Which calls go to which lane, and which cores each lane may use.
#include "quota/fairness.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <future>
#include <map>

#include "base/errors.h"
#include "quota/limited.h"

namespace stele::quota {
namespace {

class Paths final : public Atlas {
 public:
  Result<std::string> PathOf(TableId table, bool /*may_block*/) override {
    return paths_.at(table);
  }

  Result<std::shared_ptr<const TableCard>> Card(std::string_view, bool) override { return No(); }
  Status CatchUp() override { return No(); }
  Result<std::vector<Placement>> Tablets(TableId, std::string_view, bool, size_t) override {
    return No();
  }
  Result<std::vector<NodeCard>> Nodes() override { return No(); }
  Result<std::string> ClusterId() override { return No(); }

 private:
  static Status No() { return Fail(Code::kUnimplemented, "it has only paths"); }

  const std::map<TableId, std::string> paths_ = {
      {1, "/acme/a"}, {2, "/acme/deep/b"}, {3, "/acme/read"}, {4, "/acme2/a"}, {5, "/loose"}};
};

// It has no quotas, and only starts writes.
class BareNode final : public DataService, public Settings, public Observatory {
 public:
  Status StartWrite(const CallContext& context, const WriteRequest&, WriteCallback) override {
    return is_busy && !context.may_block ? WouldBlock() : Status();
  }
  std::shared_ptr<void> Watch(Listener) override { return nullptr; }

  Status Get(const CallContext&, TableId, std::span<const std::string_view>, const ScanSpec&,
             std::span<Row>) override {
    return No();
  }
  void Prefetch(TableId, std::span<const std::string_view>) override {}
  Result<std::unique_ptr<RowStream>> Scan(TableId, ScanSpec, ScanMode) override { return No(); }
  Result<WriteReply> Write(const CallContext&, const WriteRequest&) override { return No(); }
  std::shared_ptr<const SettingMap> Current() override { return nullptr; }
  Status CatchUp() override { return No(); }
  Status Change(const std::vector<SettingChange>&) override { return No(); }
  Vitals ReadVitals() override { return {}; }
  Result<Survey> TakeSurvey() override { return No(); }
  std::vector<TabletUse> TakeLoads(Duration) override { return {}; }

  bool is_busy = false;

 private:
  static Status No() { return Fail(Code::kUnimplemented, "it only starts writes"); }
};

int OwnCores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return CPU_COUNT(&cores);
}

class FairnessTest : public testing::Test {
 protected:
  template <typename Call>
  static auto On(ThreadPool& thread, Call call) {
    std::packaged_task<decltype(call())()> task(call);
    auto result = task.get_future();
    thread.Post([moved = std::make_shared<decltype(task)>(std::move(task))] { (*moved)(); });
    return result.get();
  }

  CoreLane Get(TableId table) {
    return On(worker_, [&] {
      fairness_.NoteShortRead({}, table);
      return this_thread_lane.entered.value();
    });
  }
  void EndRounds(int count) {
    for (int round = 0; round < count; ++round) fairness_.EndRound();
  }

  const int all_ = OwnCores();
  const int fewer_ = std::max(all_ - 1, 1);
  Paths atlas_;
  std::atomic<uint64_t> reserved_ = 1;
  Fairness fairness_{atlas_, Dial::Following(reserved_)};
  ThreadPool worker_{"worker", 1};
  ThreadPool background_{"background", 1};
};

TEST_F(FairnessTest, AFloodGoesToTheBulkLaneAtOnceAndComesBackAfterACalm) {
  fairness_.Charge(1, Fairness::kFloodBytes / 2);
  EXPECT_EQ(Get(1), CoreLane::kExpress);
  fairness_.Charge(1, Fairness::kFloodBytes / 2);
  EXPECT_EQ(Get(1), CoreLane::kBulk);
  EXPECT_EQ(Get(4), CoreLane::kExpress);
  EndRounds(Fairness::kRoundsRemembered - 1);
  EXPECT_EQ(Get(1), CoreLane::kBulk);
  EndRounds(1);
  EXPECT_EQ(Get(1), CoreLane::kExpress);
}

TEST_F(FairnessTest, AFloodNeedsNoWeighingUntilItsRoundEnds) {
  fairness_.Charge(1, Fairness::kFloodBytes / 2);
  EXPECT_TRUE(fairness_.TakesCharges(1));
  fairness_.Charge(1, Fairness::kFloodBytes / 2);
  EXPECT_FALSE(fairness_.TakesCharges(1));
  EXPECT_TRUE(fairness_.TakesCharges(4));
  fairness_.EndRound();
  EXPECT_TRUE(fairness_.TakesCharges(1));
}

TEST_F(FairnessTest, TinyCallsMakeAFloodTooButATrickleNeverDoes) {
  constexpr uint64_t kCalls = Fairness::kFloodBytes / Fairness::kCallBytes;
  for (int round = 0; round < 10; ++round) {
    for (uint64_t call = 0; call < kCalls / 2; ++call) fairness_.Charge(1, 1);
    fairness_.EndRound();
    ASSERT_EQ(Get(1), CoreLane::kExpress);
  }
  for (uint64_t call = 0; call < kCalls; ++call) fairness_.Charge(1, 1);
  EXPECT_EQ(Get(1), CoreLane::kBulk);
}

TEST_F(FairnessTest, AWriteThatIsRepeatedCountsOnce) {
  BareNode node;
  SystemClock clock;
  Ledger ledger({node, atlas_, node, clock});
  auto owned = std::make_unique<Fairness>(atlas_, Dial::Following(reserved_));
  Fairness& fairness = *owned;
  const std::unique_ptr<DataService> limited = NewLimited(ledger, std::move(owned), node);
  const std::string half_a_flood(Fairness::kFloodBytes / 2, 'x');
  const std::array rows = {RowWrite{"row", half_a_flood}};
  const auto start = [&](bool may_block) {
    return On(worker_, [&] {
      return limited->StartWrite({.may_block = may_block}, {.table = 1, .rows = rows}, {}).code();
    });
  };

  node.is_busy = true;
  EXPECT_EQ(start(false), Code::kWouldBlock);
  EXPECT_EQ(start(true), Code::kOk);
  EXPECT_TRUE(fairness.TakesCharges(1));
  node.is_busy = false;
  EXPECT_EQ(start(false), Code::kOk);
  EXPECT_FALSE(fairness.TakesCharges(1));
}

TEST_F(FairnessTest, ATenantCannotHideAFloodInManyTables) {
  for (const TableId table : {1, 2, 4, 5}) fairness_.Charge(table, Fairness::kFloodBytes / 2);
  fairness_.EndRound();
  for (const TableId table : {1, 2}) EXPECT_EQ(Get(table), CoreLane::kBulk);
  for (const TableId table : {3, 4, 5}) EXPECT_EQ(Get(table), CoreLane::kExpress);
}

TEST_F(FairnessTest, ANetworkThreadKeepsItsLaneAndIsToldOfAFlood) {
  fairness_.Charge(1, Fairness::kFloodBytes);
  On(worker_, [&] {
    fairness_.NoteShortRead({.may_block = false}, 4);
    EXPECT_FALSE(this_thread_lane.met_bulk_call);
    fairness_.NoteWork({.may_block = false}, 1);
    EXPECT_TRUE(this_thread_lane.met_bulk_call);
    EXPECT_EQ(this_thread_lane.entered, CoreLane::kExpress);
  });
}

TEST_F(FairnessTest, CoresAreReservedOnlyWhileACalmTableIsRead) {
  EXPECT_EQ(On(background_, OwnCores), all_);
  fairness_.Charge(1, Fairness::kFloodBytes);
  Get(1);
  fairness_.EndRound();
  EXPECT_EQ(On(background_, OwnCores), all_);

  Get(4);
  fairness_.EndRound();
  EXPECT_EQ(On(background_, OwnCores), fewer_);
  EXPECT_EQ(On(worker_, OwnCores), all_);
  Get(1);
  EXPECT_EQ(On(worker_, OwnCores), fewer_);
  EXPECT_EQ(OwnCores(), all_);

  EndRounds(Fairness::kRoundsRemembered);
  EXPECT_EQ(On(background_, OwnCores), all_);
  EXPECT_EQ(On(worker_, OwnCores), all_);
}

TEST_F(FairnessTest, LightReadsKeepToTheReserveWhileTheBulkLaneIsBusy) {
  const auto cores_after = [&](LaneTimes spent) {
    Get(1);
    fairness_.EndRound(spent);
    return On(worker_, OwnCores);
  };
  const Duration light = Fairness::kRound / 4;
  EXPECT_EQ(cores_after({light, Fairness::kBusyTime / 2}), all_);
  EXPECT_EQ(cores_after({light, Fairness::kBusyTime}), 1);
  EXPECT_EQ(cores_after({3 * light, Fairness::kRound}), all_);
  for (int round = 1; round < Fairness::kRoundsRemembered; ++round) {
    EXPECT_EQ(cores_after({light, {}}), 1);
  }
  EXPECT_EQ(cores_after({light, {}}), all_);
}

TEST_F(FairnessTest, APoolsNewThreadLeavesTheReserveAtOnce) {
  Get(1);
  EndRounds(1);
  ThreadPool pool("new", 1);
  EXPECT_EQ(On(worker_, [&] { return On(pool, OwnCores); }), fewer_);
}

TEST_F(FairnessTest, ProcessorTimeCountsForTheLaneInWhichItWasSpent) {
  static constexpr Duration kSpent = std::chrono::milliseconds(20);
  CoreReserve reserve;
  const auto spend_in = [&](CoreLane lane) {
    reserve.Enter(lane);
    // A little more, for the coarseness of the clock.
    const std::clock_t end = std::clock() + CLOCKS_PER_SEC * 2 * kSpent / std::chrono::seconds(1);
    while (std::clock() < end) {
    }
  };
  On(worker_, [&] { spend_in(CoreLane::kExpress); });
  On(worker_, [&] { reserve.Enter(CoreLane::kBulk); });
  EXPECT_GE(reserve.TakeTimes().express, kSpent);
  On(worker_, [&] { spend_in(CoreLane::kBulk); });
  const LaneTimes times = reserve.TakeTimes();
  EXPECT_EQ(times.express, Duration::zero());
  EXPECT_GE(times.bulk, kSpent);
}

TEST_F(FairnessTest, TheBulkLaneAlwaysHasACore) {
  On(background_, OwnCores);
  for (const auto& [reserved, left] : {std::pair(1024, 1), {0, all_}}) {
    reserved_ = reserved;
    Get(4);
    fairness_.EndRound();
    EXPECT_EQ(On(background_, OwnCores), left);
  }
}

}  // namespace
}  // namespace stele::quota
