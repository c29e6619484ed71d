// What a log leaves on the disk, and how it is read back.
#include <map>
#include <random>

#include "base/coding.h"
#include "base/hash.h"
#include "log_fixture.h"
#include "support/sim_files.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;

// Commits `count` distinct records of one size, so that recycled frames line up with new ones.
Records CommitMany(TestLog& t, int count) {
  Records records;
  for (int i = 0; i < count; ++i) {
    t.Commit(records.emplace_back(fmt::format("{:<200}", t.log->end()))).OrThrow();
  }
  return records;
}

TEST(LogSegmentTest, ReplaysFromAnyFloor) {
  TestLog t(kTinySegments);
  Records records;
  std::vector<LogPosition> floors = {0};
  for (const size_t size : {0, 1, 127, 128, 0, 700, 5000, 30, 30, 3'000'000, 1}) {
    floors.push_back(t.Append(records.emplace_back(size, 'a' + floors.size())));
  }
  ASSERT_OK(t.log->Wait({.synced = floors.back()}));
  for (auto first = records.begin(); const LogPosition floor : floors) {
    EXPECT_TRUE(t.Replay(floor).value() == Records(first, records.end())) << floor;
    if (first != records.end()) ++first;
  }
  EXPECT_ERROR(t.store->Replay(kLog, 0, [](TabletId, std::string_view) { return Invalid("stop"); }),
               Code::kInvalidArgument, "stop");
}

TEST(LogSegmentTest, ListsAndDeletesOnlyItsOwnFiles) {
  TestLog t(kTinySegments);
  CommitMany(t, 20);
  const auto other = t.store->Create(70).value();
  ASSERT_OK(other->Wait({.synced = other->Append(1, "x").value()}));
  for (const char* name : {"/log/7-0.log", "/log/notes"}) WriteFile(t.fs, name, "");
  EXPECT_EQ(t.store->List().value(), std::vector<LogId>({kLog, 70}));
  t.log.reset();
  ASSERT_OK(t.store->Delete(kLog));
  EXPECT_EQ(t.SegmentPaths(),
            Records({"/log/7-0.log", "/log/70-0000000000000000.log", "/log/notes"}));
}

TEST(LogSegmentTest, RecyclesReleasedSegmentsWithoutReplayingTheirBytes) {
  TestLog t(kTinySegments);
  std::map<std::string_view, int> ios;
  t.fs.Observe([&](std::string_view verb, const std::string&) { ++ios[verb]; });
  for (int round = 0; round < 40; ++round) {
    const LogPosition floor = t.log->end();
    ASSERT_OK(t.log->Release(floor));
    const Records records = CommitMany(t, 4);
    EXPECT_EQ(t.Replay(floor).value(), records);
  }
  EXPECT_EQ(ios["create"], 2);
  EXPECT_GT(ios["rename"], 10);

  CommitMany(t, 100);
  ASSERT_OK(t.log->Release(t.log->end()));
  EXPECT_EQ(t.SegmentPaths().size(), 1 + kTinySegments.spare_segments);
}

TEST(LogSegmentTest, SmallSyncsSeldomGrowTheFile) {
  TestLog t;
  int growths = 0;
  for (int i = 0; i < 2000; ++i) {
    const uint64_t before = t.fs.used_bytes();
    CommitMany(t, 1);
    growths += t.fs.used_bytes() != before;
  }
  EXPECT_LT(growths, 10);
}

TEST(LogSegmentTest, TinyLogsAndBulkLoadsWriteNoZeros) {
  TestLog t;
  ASSERT_OK(t.Commit("tiny"));
  EXPECT_EQ(t.fs.used_bytes(), t.log->end() + kFrameHeaderBytes);
  ASSERT_OK(t.Commit(std::string(100'000, 'x')));
  ASSERT_OK(t.log->Wait({.written = t.Append("not synced")}));
  EXPECT_EQ(t.fs.used_bytes(), t.log->end() + 3 * kFrameHeaderBytes);
}

TEST(LogSegmentTest, DamageToAnySyncedByteIsNamedOrHarmless) {
  TestLog t({.segment_bytes = 500, .zero_fill_bytes = 0});
  const Records records = CommitMany(t, 5);
  t.Pass(10ms);
  size_t harmless = 0;
  ASSERT_EQ(t.SegmentPaths().size(), 2U);
  for (const std::string& path : t.SegmentPaths()) {
    const std::string sound = ReadFile(t.fs, path);
    for (size_t at = 0; at < sound.size(); ++at) {
      std::string damaged = sound;
      damaged[at] ^= 0x10;
      WriteFile(t.fs, path, damaged);
      if (const Result<Records> replayed = t.Replay(); replayed.ok()) {
        EXPECT_EQ(*replayed, records) << path << " at " << at;
        ++harmless;
      } else {
        EXPECT_ERROR(replayed, Code::kCorruption, path);
      }
    }
    WriteFile(t.fs, path, sound);
  }
  // Each segment ends with a frame that holds no records.
  EXPECT_EQ(harmless, 2 * kFrameHeaderBytes);
}

TEST(LogSegmentTest, AHoleInUnsyncedRecordsEndsTheLog) {
  TestLog t;
  ASSERT_OK(t.Commit("synced"));
  for (const char* record : {"whole", "torn", "stranded"}) {
    ASSERT_OK(t.log->Wait({.written = t.Append(record)}));
  }
  const std::string path = t.SegmentPaths().at(0);
  std::string bytes = ReadFile(t.fs, path);
  bytes[bytes.find("torn")] = '\0';
  WriteFile(t.fs, path, bytes);
  EXPECT_EQ(t.Replay().value(), Records({"synced", "whole"}));
}

TEST(LogSegmentTest, AWriterThatAsksForNoSyncWaitsForNone) {
  TestLog t(kTinySegments);
  Records records = CommitMany(t, 1);
  int syncs = 0;
  t.fs.Observe(
      [&](std::string_view verb, const std::string&) { syncs += verb.starts_with("sync"); });
  for (int i = 0; i < 40; ++i) {
    ASSERT_OK(t.log->Wait({.written = t.Append(records.emplace_back(fmt::format("{:<200}", i)))}));
  }
  EXPECT_EQ(syncs, 0);
  ASSERT_GT(t.SegmentPaths().size(), 3U);
  EXPECT_EQ(t.Survivors(Loss::kNothing), records);

  // Whole segments may outlive earlier ones, and are then past the end of the log.
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const auto disk = t.fs.Clone();
    disk->Restart(Loss::kSomeUnsynced, seed);
    const Records kept = t.Replay(*disk, 0).value();
    ASSERT_FALSE(kept.empty());
    EXPECT_EQ(kept, Records(records.begin(), records.begin() + std::ssize(kept)));
  }
  ASSERT_OK(t.log->Wait({.synced = t.log->end()}));
  EXPECT_EQ(t.Survivors(Loss::kAllUnsynced), records);
}

TEST(LogSegmentTest, AMissingOrShortSegmentIsNamed) {
  TestLog t(kTinySegments);
  CommitMany(t, 25);
  const std::vector<std::string> paths = t.SegmentPaths();
  ASSERT_EQ(paths.size(), 3U);
  for (const std::string& path : paths) {
    const auto disk = t.fs.Clone();
    ASSERT_OK(disk->Remove(path));
    EXPECT_ERROR(t.Replay(*disk, 0), Code::kCorruption, path);
    WriteFile(*disk, path, ReadFile(t.fs, path).substr(0, 300));
    // Only the floor shows that the last segment was ever longer.
    const LogPosition floor = path == paths.back() ? t.log->end() : 0;
    EXPECT_ERROR(t.Replay(*disk, floor), Code::kCorruption, path);
  }
}

TEST(LogSegmentTest, ALastFrameOfALaterVersionOrKindIsNotTakenForATornEnd) {
  TestLog t;
  ASSERT_OK(t.Commit("a"));
  const size_t offset = kFrameHeaderBytes + t.log->end();
  ASSERT_OK(t.Commit("b"));
  const std::string path = t.SegmentPaths().at(0);
  const std::string sound = ReadFile(t.fs, path);
  const auto replay_with_9_at = [&](size_t field) {
    std::string bytes = sound;
    char* const header = &bytes[offset];
    header[field] = 9;
    StoreFixed(header + 24, Hash({header, 24}, FrameSeed({kLog, 0}, offset)));
    WriteFile(t.fs, path, bytes);
    return t.Replay();
  };
  EXPECT_ERROR(replay_with_9_at(2), Code::kNewerFormat, path + " has format 9");
  EXPECT_ERROR(replay_with_9_at(3), Code::kNewerFormat, "unknown kind 9");
}

struct History {
  std::map<LogPosition, std::string> records;  // By their ends.
  LogGoal promised;
  LogPosition floor = 0;
};

// Uses the log at random until it fails, or has been through several segments.
History Exercise(TestLog& t) {
  std::minstd_rand random(1);
  History history;
  for (int i = 0; i < 80; ++i) {
    const std::string record = fmt::format("{:<{}}", i, random() % 600);
    const Result<LogPosition> end = t.log->Append(kTablet, record);
    if (!end.ok()) break;
    history.records[*end] = record;
    const uint64_t choice = random() % 10;
    if (choice < 2 && t.log->Wait({.written = *end}).ok()) history.promised.written = *end;
    if (choice > 6 && t.log->Wait({.synced = *end}).ok()) history.promised = {*end, *end};
    if (choice == 2) t.Pass(400ms);
    if (choice == 3) {
      history.floor = history.promised.synced;
      std::ignore = t.log->Release(history.floor);
    }
  }
  return history;
}

void ExpectAPrefixSurvives(const TestLog& t, const History& history, Loss loss, uint64_t seed) {
  const auto disk = t.fs.Clone();
  disk->Restart(loss, seed);
  const Result<Records> replayed = t.Replay(*disk, history.floor);
  ASSERT_OK(replayed);
  LogPosition reached = history.floor;
  for (const std::string& record : *replayed) {
    const auto next = history.records.upper_bound(reached);
    ASSERT_TRUE(next != history.records.end() && next->second == record);
    reached = next->first;
  }
  EXPECT_GE(reached, loss == Loss::kNothing ? history.promised.written : history.promised.synced);
}

TEST(LogSegmentTest, ACrashOrFailureAtAnyIoKeepsWhatWasPromised) {
  TestLog undisturbed(kTinySegments);
  Exercise(undisturbed);
  ASSERT_GT(undisturbed.fs.io_count(), 100U);
  for (uint64_t nth = 1; nth <= undisturbed.fs.io_count(); ++nth) {
    for (const auto fault : {&SimFileSystem::HaltAt, &SimFileSystem::FailAt}) {
      SCOPED_TRACE(nth);
      TestLog t(kTinySegments);
      (t.fs.*fault)(nth);
      const History history = Exercise(t);
      ExpectAPrefixSurvives(t, history, Loss::kNothing, 0);
      ExpectAPrefixSurvives(t, history, Loss::kAllUnsynced, 0);
      for (uint64_t seed = 0; seed < 8; ++seed) {
        ExpectAPrefixSurvives(t, history, Loss::kSomeUnsynced, nth * 8 + seed);
      }
    }
  }
}

}  // namespace
}  // namespace stele::test
