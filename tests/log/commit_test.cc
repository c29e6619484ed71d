// When records become durable, and what their writers are told.
#include <atomic>
#include <future>
#include <latch>
#include <map>
#include <thread>

#include "log_fixture.h"
#include "support/scratch_directory.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;

TEST(LogCommitTest, AnUnusedLogCostsNoIo) {
  TestLog t;
  EXPECT_OK(t.log->Wait({}));
  t.Pass(2s);
  t.log.reset();
  EXPECT_EQ(t.Replay().value(), Records());
  EXPECT_TRUE(t.store->List()->empty());
  EXPECT_EQ(t.fs.io_count(), 0U);
}

TEST(LogCommitTest, EachGoalSurvivesWhatItPromises) {
  TestLog t;
  ASSERT_OK(t.Commit("synced"));
  ASSERT_OK(t.log->Wait({.written = t.Append("written")}));
  const LogPosition before = t.log->end();
  const uint64_t ios = t.fs.io_count();
  const LogPosition after = t.Append("appended");
  EXPECT_EQ(t.fs.io_count(), ios);
  EXPECT_EQ(t.log->unwritten_bytes(), after - before);
  EXPECT_EQ(t.Survivors(Loss::kAllUnsynced), Records({"synced"}));
  EXPECT_EQ(t.Survivors(Loss::kNothing), Records({"synced", "written"}));
}

TEST(LogCommitTest, ARecordThatNobodyWaitsForIsWrittenThenSynced) {
  TestLog t;
  t.Append("a");
  t.Pass(10ms);
  EXPECT_EQ(t.Survivors(Loss::kNothing), Records({"a"}));
  EXPECT_EQ(t.Survivors(Loss::kAllUnsynced), Records());
  t.Pass(1s);
  EXPECT_EQ(t.Survivors(Loss::kAllUnsynced), Records({"a"}));
  t.Pass(1s);
  const uint64_t ios = t.fs.io_count();
  for (int i = 0; i < 5; ++i) t.Pass(1s);
  EXPECT_EQ(t.fs.io_count(), ios);
}

TEST(LogCommitTest, FullFramesAreWrittenAtOnce) {
  TestLog t({.frame_bytes = 1000});
  for (int i = 0; i < 10; ++i) t.Append(std::string(300, 'x'));
  t.Pass(0s);
  EXPECT_EQ(t.log->unwritten_bytes(), 0U);
}

TEST(LogCommitTest, WaitersShareOneSyncAndHearOnlyAfterIt) {
  TestLog t;
  int syncs = 0;
  t.fs.Observe([&](std::string_view verb, const std::string&) { syncs += verb == "sync"; });
  std::map<std::string, int> syncs_when_told;
  for (const std::string record : {"a", "b", "c"}) {
    const LogPosition end = t.Append(record);
    t.log->Notify(record == "b" ? LogGoal{.written = end} : LogGoal{.synced = end},
                  [&, record](const Status& outcome) {
                    EXPECT_OK(outcome);
                    syncs_when_told[record] = syncs;
                  });
  }
  EXPECT_EQ(t.fs.io_count(), 0U);
  t.Pass(0s);
  EXPECT_EQ(syncs_when_told, (std::map<std::string, int>{{"a", 1}, {"b", 0}, {"c", 1}}));
}

TEST(LogCommitTest, ACallbackMayUseTheLog) {
  TestLog t;
  Records told;
  t.log->Notify({.synced = t.Append("a")}, [&](const Status&) {
    t.log->Notify({.synced = 1}, [&](const Status&) { told.emplace_back("at once"); });
    t.log->Notify({.synced = t.Append("b")}, [&](const Status&) { told.emplace_back("b"); });
    told.emplace_back("a");
  });
  t.Pass(0s);
  EXPECT_EQ(told, Records({"at once", "a", "b"}));
}

TEST(LogCommitTest, ClosingTellsTheWaiters) {
  TestLog t;
  Status told;
  t.log->Notify({.synced = t.Append("a")}, [&](const Status& outcome) { told = outcome; });
  t.log.reset();
  EXPECT_ERROR(told, Code::kOutcomeUnknown, "closed");
  t.Pass(2s);
  EXPECT_EQ(t.fs.io_count(), 0U);
}

TEST(LogCommitTest, AFailureIsFinalAndNothingIsRetried) {
  for (const std::string point : {"log-write", "log-sync", "log-new-segment"}) {
    TestLog t({.segment_bytes = 1});
    ASSERT_OK(t.Commit("kept"));
    const LogPosition kept = t.log->end();
    ASSERT_OK(t.failures.Arm(point + ":error:1"));
    const LogPosition end = t.Append("doubtful");
    Status told;
    t.log->Notify({.synced = end}, [&](const Status& outcome) { told = outcome; });
    EXPECT_ERROR(t.log->Wait({.synced = end}), Code::kOutcomeUnknown, point);
    EXPECT_ERROR(told, Code::kOutcomeUnknown, point);

    const uint64_t ios = t.fs.io_count();
    EXPECT_TRUE(t.log->failed());
    EXPECT_ERROR(t.log->Append(kTablet, "refused"), Code::kUnavailable, point);
    EXPECT_ERROR(t.log->Wait({.synced = end}), Code::kOutcomeUnknown, point);
    EXPECT_OK(t.log->Wait({.synced = kept}));
    t.Pass(2s);
    EXPECT_EQ(t.fs.io_count(), ios);
    EXPECT_EQ(t.Survivors(Loss::kAllUnsynced), Records({"kept"}));
  }
}

TEST(LogCommitTest, AFullDiskIsNamedAsTheCause) {
  TestLog t;
  t.fs.SetCapacity(100);
  ASSERT_OK(t.Commit("fits"));
  EXPECT_ERROR(t.Commit(std::string(100, 'x')), Code::kOutcomeUnknown, "No space left");
  EXPECT_EQ(t.Replay().value(), Records({"fits"}));
}

TEST(LogCommitTest, ThreadsThatArriveDuringASyncFormOneGroup) {
  constexpr int kFollowers = 8;
  TestLog t;
  std::atomic<int> syncs = 0;
  std::latch appended(kFollowers);
  std::vector<std::jthread> followers;
  t.fs.Observe([&](std::string_view verb, const std::string&) {
    if (verb != "sync" || ++syncs > 1) return;
    for (int i = 0; i < kFollowers; ++i) {
      followers.emplace_back([&] {
        const LogPosition end = t.Append("follower");
        appended.count_down();
        EXPECT_OK(t.log->Wait({.synced = end}));
      });
    }
    appended.wait();
  });
  EXPECT_OK(t.Commit("leader"));
  followers.clear();
  EXPECT_EQ(syncs, 2);
  EXPECT_EQ(t.Survivors(Loss::kAllUnsynced).size(), 1U + kFollowers);
}

TEST(LogCommitTest, AWriteDoesNotWaitForASync) {
  TestLog t;
  t.fs.Observe([&](std::string_view verb, const std::string&) {
    if (verb != "sync") return;
    std::jthread([&] { EXPECT_OK(t.log->Wait({.written = t.Append("during")})); });
  });
  EXPECT_OK(t.Commit("before"));
  EXPECT_EQ(t.Replay().value(), Records({"before", "during"}));
}

// Appends numbered records, waiting for them in every way there is.
void WriteNumbers(LogWriter& log, TabletId tablet, int count) {
  for (int i = 0; i < count; ++i) {
    const LogPosition end = log.Append(tablet, fmt::format("{:<{}}", i, i % 900)).value();
    const LogGoal goal = i % 50 < 2 ? LogGoal{.synced = end} : LogGoal{.written = end};
    if (i % 3 == 0) {
      EXPECT_OK(log.Wait(goal));
    }
    if (i % 3 != 1) continue;
    const auto outcome = std::make_shared<std::promise<Status>>();
    log.Notify(goal, [outcome](const Status& status) { outcome->set_value(status); });
    EXPECT_OK(outcome->get_future().get());
  }
  EXPECT_OK(log.Wait({.synced = log.end()}));
}

TEST(LogCommitTest, ManyThreadsOnARealDiskKeepTheirOrder) {
  constexpr int kCount = 1000;
  const ScratchDirectory scratch;
  const auto fs = NewPosixFileSystem();
  SystemClock clock;
  ThreadPool pool("log", 2);
  FailurePoints failures;
  const auto store = NewLocalLogStore(*fs, scratch.path(), {clock, pool, pool, failures},
                                      {.segment_bytes = 200'000, .frame_bytes = 2000});
  {
    const auto log = store->Create(kLog).value();
    std::vector<std::jthread> threads(4);
    for (TabletId tablet = 0; tablet < threads.size(); ++tablet) {
      threads[tablet] = std::jthread([&, tablet] { WriteNumbers(*log, tablet, kCount); });
    }
  }
  std::vector<int> next(4);
  EXPECT_OK(store->Replay(kLog, 0, [&](TabletId tablet, std::string_view record) {
    EXPECT_EQ(std::stoi(std::string(record)), next.at(tablet)++);
    return Status();
  }));
  EXPECT_EQ(next, std::vector<int>(4, kCount));
}

}  // namespace
}  // namespace stele::test
