// Errors, coding, executors and failure points.
#include <gtest/gtest.h>

#include <cerrno>
#include <future>
#include <latch>
#include <new>

#include "base/buffer.h"
#include "base/envelope.h"
#include "base/errors.h"
#include "base/executor.h"
#include "base/failure_points.h"
#include "base/hash.h"
#include "support/assertions.h"

namespace stele {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

TEST(Result, AnEmptyOptionalIsAValue) {
  using Maybe = std::optional<int>;
  for (const Result<Maybe>& result : {Result<Maybe>(std::nullopt), Result<Maybe>(Maybe())}) {
    ASSERT_TRUE(result.ok());
    EXPECT_EQ(*result, std::nullopt);
  }
  EXPECT_EQ(*Result<Maybe>(3), 3);
}

TEST(Result, TakingAMissingValueThrowsItsStatus) {
  const Result<int> result = Invalid("{} is odd", 3);
  EXPECT_FALSE(result.ok());
  try {
    FAIL() << result.value();
  } catch (const Error& error) {
    EXPECT_EQ(error.status().code(), Code::kInvalidArgument);
    EXPECT_STREQ(error.what(), "invalid argument: 3 is odd");
  }
}

TEST(Result, MacrosPassOnTheFirstErrorAndMoveAValue) {
  const auto unwrap = [](const Status& first, Result<std::unique_ptr<int>> second) -> Result<int> {
    STELE_RETURN_IF_ERROR([&] {
      STELE_RETURN_IF_ERROR(first);
      return Status();
    }());
    STELE_ASSIGN_OR_RETURN(const std::unique_ptr<int> number, std::move(second));
    return *number;
  };
  EXPECT_ERROR(unwrap(Invalid("first"), Corruption("second")), Code::kInvalidArgument, "first");
  EXPECT_ERROR(unwrap({}, Corruption("second")), Code::kCorruption, "second");
  EXPECT_EQ(unwrap({}, std::make_unique<int>(7)).value(), 7);
}

TEST(Status, OnlyAFailureGainsContext) {
  EXPECT_EQ(Corruption("bad").WithContext("a").WithContext("b").ToString(),
            "corruption: b: a: bad");
  EXPECT_EQ(Status().WithContext("a").ToString(), "ok");
  EXPECT_EQ(WouldBlock().WithContext("a").ToString(), "would block");
}

TEST(Status, SystemErrorsAreSortedByKind) {
  EXPECT_ERROR(SystemError(ENOENT, "cannot open x"), Code::kNotFound, "cannot open x: No such");
  EXPECT_ERROR(SystemError(EEXIST, ""), Code::kAlreadyExists, "");
  EXPECT_ERROR(SystemError(ENOSPC, ""), Code::kIoError, "No space");
}

TEST(Status, QuotedBytesArePrintableAndShort) {
  EXPECT_EQ(Quoted("a\0\n\xff"s), R"('a\x00\x0a\xff')");
  EXPECT_EQ(Quoted(std::string(81, 'x')), "'" + std::string(80, 'x') + "...'");
}

TEST(Coding, BytesAreAsTheFormatsSay) {
  std::string bytes;
  PutFixed<uint32_t>(bytes, 0x01020304);
  PutVarint(bytes, 300);
  PutString(bytes, "xy");
  EXPECT_EQ(bytes, "\x04\x03\x02\x01\xac\x02\x02xy");
  EXPECT_EQ(ZigZag(static_cast<uint64_t>(-2)), 3U);
  EXPECT_EQ(ZigZag(2), 4U);
  EXPECT_EQ(Hash(""), 0x2d06800538d394c2U);
  EXPECT_NE(Hash("", 1), Hash(""));
}

TEST(Coding, NumbersOfEveryWidthComeBackAndCutOnesFail) {
  for (unsigned bit = 0; bit < 64; ++bit) {
    const uint64_t power = uint64_t{1} << bit;
    for (const uint64_t number : {power - 1, power, ~(power - 1)}) {
      EXPECT_EQ(UnZigZag(ZigZag(number)), number);
      std::string bytes;
      PutVarint(bytes, number);
      ByteReader whole(bytes);
      EXPECT_EQ(whole.Varint(), number);
      EXPECT_TRUE(whole.ok() && whole.empty());
      ByteReader cut({bytes.data(), bytes.size() - 1});
      EXPECT_EQ(cut.Varint(), 0U);
      EXPECT_FALSE(cut.ok());
    }
  }
}

TEST(Coding, AReaderThatHasFailedGivesNothingMore) {
  const std::string endless_varint = std::string(kMaxVarintBytes, '\x80') + "\x01xy";
  const std::string huge_length = std::string(9, '\xff') + "\x01xy";
  for (const std::string& bytes : {"\x03xy"s, endless_varint, huge_length}) {
    ByteReader reader(bytes);
    EXPECT_EQ(reader.String(), "");
    EXPECT_EQ(reader.Fixed<uint8_t>(), 0);
    EXPECT_FALSE(reader.ok());
  }
}

TEST(Buffer, KeepsItsBytesAsItGrowsAndFreesOnlyExcess) {
  Buffer buffer;
  std::string expected;
  for (size_t size = 0; size < 200; ++size) {
    buffer.AppendString(std::string(size, 'x'));
    PutString(expected, std::string(size, 'x'));
  }
  EXPECT_EQ(buffer.view(), expected);
  buffer.Reset(buffer.capacity());
  EXPECT_TRUE(buffer.empty());
  EXPECT_GE(buffer.capacity(), expected.size());
  buffer.Reset(100);
  EXPECT_EQ(buffer.capacity(), 0U);
}

// A sanitizer's allocator ends the program, and throws nothing.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST(Buffer, IsUnchangedIfItCannotGrow) {
  Buffer buffer;
  buffer.Append("kept");
  const size_t capacity = buffer.capacity();
  EXPECT_THROW(buffer.Room(size_t{1} << 60), std::bad_alloc);
  EXPECT_EQ(buffer.capacity(), capacity);
  EXPECT_EQ(buffer.view(), "kept");
}
#endif

TEST(ManualExecutor, RunsWhatIsDueInOrder) {
  ManualClock clock(0);
  ManualExecutor executor(clock);
  std::string ran;
  executor.PostAfter(2s, [&] { ran += 'd'; });
  executor.Post([&] {
    ran += 'a';
    executor.Post([&] { ran += 'c'; });
  });
  executor.Post([&] { ran += 'b'; });
  EXPECT_EQ(ran, "");
  clock.Advance(2s - 1ns);
  executor.RunUntilIdle();
  EXPECT_EQ(ran, "abc");
  clock.Advance(1ns);
  executor.RunUntilIdle();
  EXPECT_EQ(ran, "abcd");
}

TEST(ThreadPool, FinishesDueTasksAndDropsDelayedOnes) {
  std::atomic<int> ran = 0;
  {
    ThreadPool pool("test", 2);
    pool.PostAfter(1h, [&] { ran += 1000; });
    for (int i = 0; i < 100; ++i) pool.Post([&] { ++ran; });
  }
  EXPECT_EQ(ran, 100);
}

// It hangs unless the three tasks, delayed or not, each get a thread.
TEST(ThreadPool, ATaskThatWaitsHoldsUpNoOther) {
  for (const Duration delay : {Duration::zero(), Duration(1ms)}) {
    std::latch all_running(4);
    ThreadPool pool("test", 3);
    for (int i = 0; i < 3; ++i) pool.PostAfter(delay, [&] { all_running.arrive_and_wait(); });
    all_running.arrive_and_wait();
    EXPECT_TRUE(all_running.try_wait());
  }
}

// The thread that watches the timers is idle when the tasks are posted, so posting starts no other.
TEST(ThreadPool, ADelayedTaskRunsWhoeverWasWatchingForAnother) {
  ThreadPool pool("test", 2);
  pool.PostAfter(std::chrono::hours(1), [] {});
  for (int round = 0; round < 200; ++round) {
    const auto done = std::make_shared<std::promise<void>>();
    pool.PostAfter(std::chrono::microseconds(round), [done] { done->set_value(); });
    // This keeps one of the two threads, so the other must watch.
    const std::shared_future<void> awaited = done->get_future().share();
    pool.Post([awaited] { awaited.wait(); });
    ASSERT_EQ(awaited.wait_for(std::chrono::seconds(30)), std::future_status::ready);
  }
}

TEST(ThreadPool, TasksThatFallDueTogetherEachGetAThread) {
  for (int round = 0; round < 20; ++round) {
    std::latch has_a_thread(1);
    std::latch all_running(4);
    ThreadPool pool("test", 3);
    pool.Post([&] { has_a_thread.count_down(); });
    has_a_thread.wait();
    for (int i = 0; i < 3; ++i) pool.PostAfter(1ms, [&] { all_running.arrive_and_wait(); });
    all_running.arrive_and_wait();
    EXPECT_TRUE(all_running.try_wait());
  }
}

TEST(TaskScope, ClosingWaitsForARunningTaskAndCancelsTheRest) {
  std::promise<void> started;
  bool finished = false;
  bool ran_late = false;
  TaskScope scope;
  {
    ThreadPool pool("test", 1);
    scope.Post(pool, [&] {
      started.set_value();
      std::this_thread::yield();
      finished = true;
    });
    started.get_future().wait();
    scope.Close();
    EXPECT_TRUE(finished);
    scope.Post(pool, [&] { ran_late = true; });
  }
  EXPECT_FALSE(ran_late);
}

TEST(FailurePoints, OneFailsOnceAtItsTurn) {
  FailurePoints points;
  ASSERT_OK(points.Arm("log-sync:error:2"));
  ASSERT_OK(points.Arm("reply-send:error"));
  EXPECT_OK(points.Reach(FailurePoint::kLogWrite));
  EXPECT_OK(points.Reach(FailurePoint::kLogSync));
  EXPECT_ERROR(points.Reach(FailurePoint::kLogSync), Code::kIoError, "log-sync");
  EXPECT_OK(points.Reach(FailurePoint::kLogSync));
  EXPECT_ERROR(points.Reach(FailurePoint::kReplySend), Code::kIoError, "reply-send");
}

TEST(FailurePoints, ABadSettingIsRefusedAndArmsNothing) {
  FailurePoints points;
  EXPECT_ERROR(points.Arm("nowhere:error:1"), Code::kInvalidArgument, "choose from log-write");
  for (const char* setting : {"log-sync", "log-sync:burn:1", "log-sync:error:-1",
                              "log-sync:error:1x", "log-sync:error:99999999999999999999"}) {
    EXPECT_ERROR(points.Arm(setting), Code::kInvalidArgument, "NAME:error:N");
  }
  EXPECT_OK(points.Reach(FailurePoint::kLogSync));
}

TEST(Envelope, TellsALaterVersionFromADamagedOne) {
  const Envelope known{"magic", 1};
  const Envelope later{"magic", 2};
  EXPECT_ERROR(known.Unwrap(later.Wrap("body")), Code::kNewerFormat,
               "it has format 2, so it was written by a newer Stele");
  std::string bytes = known.Wrap("body");
  bytes[known.magic.size()] = 2;
  EXPECT_ERROR(known.Unwrap(bytes), Code::kCorruption, "checksum");
  EXPECT_EQ(CodeName(Code::kNewerFormat), "newer format");
}

}  // namespace
}  // namespace stele
