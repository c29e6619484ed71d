// A log on a simulated disk, with time and tasks under the test's control.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/errors.h"
#include "log/local_log.h"
#include "log/segment_format.h"
#include "support/assertions.h"
#include "support/sim_file_system.h"

namespace stele::test {

using Records = std::vector<std::string>;

inline constexpr LogId kLog = 7;
inline constexpr TabletId kTablet = 300;
inline constexpr LocalLogOptions kTinySegments = {
    .segment_bytes = 2000, .zero_fill_bytes = 600, .frame_bytes = 700};

struct TestLog {
  explicit TestLog(LocalLogOptions options = {})
      : store(NewLocalLogStore(fs, "/log", runtime, options)), log(store->Create(kLog).value()) {}

  LogPosition Append(std::string_view record) const { return log->Append(kTablet, record).value(); }
  Status Commit(std::string_view record) const { return log->Wait({.synced = Append(record)}); }

  void Pass(Duration duration) {
    clock.Advance(duration);
    executor.RunUntilIdle();
  }

  Result<Records> Replay(LogPosition floor = 0) { return Replay(fs, floor); }
  Result<Records> Replay(FileSystem& disk, LogPosition floor) const {
    Records records;
    const auto keep = [&records](TabletId tablet, std::string_view record) {
      EXPECT_EQ(tablet, kTablet);
      records.emplace_back(record);
      return Status();
    };
    STELE_RETURN_IF_ERROR(NewLocalLogStore(disk, "/log", runtime)->Replay(kLog, floor, keep));
    return records;
  }

  // What a crash at this moment would leave.
  Records Survivors(Loss loss) const {
    const auto disk = fs.Clone();
    disk->Restart(loss);
    return Replay(*disk, 0).value();
  }

  // Oldest first.
  std::vector<std::string> SegmentPaths() {
    std::vector<std::string> paths;
    for (const DirectoryEntry& entry : fs.List("/log").value()) {
      paths.push_back("/log/" + entry.name);
    }
    std::ranges::sort(paths);
    return paths;
  }

  SimFileSystem fs;
  ManualClock clock{0};
  ManualExecutor executor{clock};
  FailurePoints failures;
  const Runtime runtime{clock, executor, executor, failures};
  const std::unique_ptr<LogStore> store;
  std::shared_ptr<LogWriter> log;
};

}  // namespace stele::test
