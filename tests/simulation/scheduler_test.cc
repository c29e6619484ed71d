#include "simulation/scheduler.h"

#include <gtest/gtest.h>

#include <set>

#include "base/per_thread.h"
#include "simulation/report.h"

namespace stele::sim {
namespace {

using std::chrono::steady_clock;

Report RunThreads(uint64_t seed, const Task& main) {
  return RunApart([&] {
    Process process{.name = "test", .steady_offset = 5h};
    Simulate(seed, process, 100h, main);
  });
}

void Require(bool condition, std::string_view what) {
  if (!condition) FailRun(what);
}

bool Mentions(const Report& report, std::string_view text) {
  return report.failure.find(text) != std::string::npos;
}

// Two threads add to a number, and let go of the lock between reading and writing it.
void Race() {
  std::mutex mutex;
  int total = 0;
  const auto add = [&] {
    std::unique_lock lock(mutex);
    const int seen = total;
    lock.unlock();
    lock.lock();
    total = seen + 1;
  };
  std::thread other(add);
  add();
  other.join();
  Count("total", total);
}

TEST(Scheduler, SeedsFindBothOutcomesOfARaceAndRepeatThem) {
  std::set<uint64_t> totals;
  for (uint64_t seed = 1; seed <= 40; ++seed) {
    const Report report = RunThreads(seed, Race);
    const Report again = RunThreads(seed, Race);
    ASSERT_EQ(report.failure, "");
    EXPECT_EQ(report.fingerprint, again.fingerprint);
    EXPECT_EQ(report.counts, again.counts);
    totals.insert(report.counts.at("total"));
  }
  EXPECT_EQ(totals, (std::set<uint64_t>{1, 2}));
}

TEST(Scheduler, SleepsAndTimedWaitsTakeVirtualTime) {
  const auto main = [] {
    const Instant start = steady_clock::now();
    std::this_thread::sleep_for(10h);
    std::mutex mutex;
    std::condition_variable changed;
    std::unique_lock lock(mutex);
    bool ran = false;
    ThreadPool pool("pool", 2);
    pool.PostAfter(3h, [&] {
      const std::lock_guard inner(mutex);
      ran = true;
      changed.notify_one();
    });
    Require(!changed.wait_for(lock, 1h, [&] { return ran; }), "the task ran early");
    changed.wait(lock, [&] { return ran; });
    lock.unlock();
    Count("minutes", (steady_clock::now() - start) / 1min);
  };
  const Report report = RunThreads(1, main);
  ASSERT_EQ(report.failure, "");
  EXPECT_EQ(report.counts.at("minutes"), 13 * 60);
}

TEST(Scheduler, EachThreadHasItsOwnThreadLocals) {
  struct Own {
    ~Own() { Count("destroyed"); }
    int number = 0;
  };
  const auto main = [] {
    const auto keep = [](int number) {
      Require(PerThread<Own>().number == 0, "a new thread has an old value");
      PerThread<Own>().number = number;
      std::this_thread::sleep_for(1s);
      Require(PerThread<Own>().number == number, "another thread has changed the value");
    };
    for (int round = 0; round < 2; ++round) {
      std::thread first(keep, 1);
      std::thread second(keep, 2);
      first.join();
      second.join();
    }
  };
  const Report report = RunThreads(1, main);
  ASSERT_EQ(report.failure, "");
  EXPECT_EQ(report.counts.at("destroyed"), 4);
}

TEST(Scheduler, APauseOrAKillStopsEveryThreadOfAProcess) {
  const auto main = [] {
    static Process victim{.name = "victim"};
    static int ticks = 0;
    Spawn(victim, "parent", [] {
      std::thread([] {
        for (;; ++ticks) std::this_thread::sleep_for(1s);
      }).join();
    });
    Sleep(2500ms);
    Pause(victim, 10s);
    Sleep(9s);
    Count("paused", ticks);
    Sleep(2500ms);
    Kill(victim);
    Sleep(1h);
    Count("killed", ticks);
  };
  EXPECT_EQ(RunThreads(1, main).counts, (Counts{{"paused", 2}, {"killed", 4}}));
}

TEST(Scheduler, ReportsADeadlockWithWhoWaitsForWhom) {
  const Report report = RunThreads(1, [] {
    std::mutex mutex;
    const std::lock_guard lock(mutex);
    std::thread([&] { const std::lock_guard inner(mutex); }).join();
  });
  EXPECT_TRUE(Mentions(report, "deadlock")) << report.failure;
  EXPECT_TRUE(Mentions(report, "waits for a mutex that test/main#1 holds")) << report.failure;
  EXPECT_TRUE(Mentions(report, "test/main#1 waits for a thread to end")) << report.failure;
  EXPECT_TRUE(Mentions(report, "scheduler_test.cc:")) << report.failure;
}

TEST(Scheduler, ReportsALivelockAnEndlessWaitAndACrash) {
  const auto spin = [] {
    for (std::mutex mutex;;) const std::lock_guard lock(mutex);
  };
  const auto poll = [] {
    while (true) std::this_thread::sleep_for(1h);
  };
  EXPECT_TRUE(Mentions(RunThreads(1, spin), "livelock"));
  EXPECT_TRUE(Mentions(RunThreads(1, poll), "virtual time has run out"));
  EXPECT_TRUE(Mentions(RunThreads(1, [] { std::abort(); }), "Aborted"));
}

}  // namespace
}  // namespace stele::sim
