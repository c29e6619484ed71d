// The whole engine on a simulated disk, with the catalog, store and log that a directory has.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "log/local_log.h"
#include "stele/database.h"
#include "support/sim_file_system.h"
#include "support/sim_vfs.h"

namespace stele::test {

inline constexpr int64_t kStartNanos = 1'700'000'000'000'000'000;

// Whether STELE_TEST_FULL asks for the long runs.
bool IsFullRun();

struct MachineOptions {
  Options engine{.memory_bytes = uint64_t{16} << 20, .compaction_bytes_per_second = 0};
  LocalLogOptions log;
  // Without them, time stands still and background work runs only in Pass.
  bool real_threads = false;
};

// Of cell files.
struct StoreReads {
  std::atomic<uint64_t> count = 0;
  std::atomic<uint64_t> bytes = 0;
  std::atomic<uint64_t> failing = 0;  // The read that takes `count` to this fails.
  std::atomic<Code> failure = Code::kIoError;
  std::function<void()> meanwhile;  // If set, each read calls it once it is counted.
};

// Starts closed. What it hands out must be let go before Close.
class Machine {
 public:
  explicit Machine(SimFileSystem& disk, MachineOptions options = {});
  ~Machine() { Close(); }

  // Does nothing if it is open.
  Status Open();
  void Close();
  // Leaves it closed, and the disk running again.
  void Crash(Loss loss, uint64_t seed = 0);
  // Moves the clock, and runs the background work that is then due.
  void Pass(Duration time = Duration::zero());

  bool is_open() const { return engine_ != nullptr; }
  SimFileSystem& disk() { return disk_; }
  ManualClock& clock() { return manual_clock_; }
  FailurePoints& failures() { return failures_; }
  Engine& engine() { return *engine_; }
  const Database& database() const { return *database_; }

  // Sends `request` as a server would, with its table and rows filled in.
  Result<WriteReply> Send(std::string_view table, std::span<const Mutation> mutations,
                          WriteRequest request);
  // What Database::Check finds, as an error.
  Status Check();
  // The same for a closed database, logs included.
  Status CheckClosed();
  std::vector<std::string> TakeWarnings();

  // The paths on the disk, sorted.
  std::vector<std::string> CellFiles() { return FilesUnder("db/tables"); }
  std::vector<std::string> LogFiles() { return FilesUnder("db/log"); }
  uint64_t BytesOf(const std::vector<std::string>& files);
  StoreReads& store_reads() { return store_reads_; }

 private:
  Status OpenStorage();
  std::vector<std::string> FilesUnder(const std::string& directory);

  SimFileSystem& disk_;
  const MachineOptions options_;
  SimVfs vfs_{disk_};
  FailurePoints failures_;
  StoreReads store_reads_;
  std::mutex mutex_;
  std::vector<std::string> warnings_;  // Guarded by that.

  ManualClock manual_clock_{kStartNanos};
  ManualExecutor manual_executor_{manual_clock_};
  SystemClock real_clock_;
  ThreadPool log_threads_{"test-log", 2};
  ThreadPool background_threads_{"test-work", 4};
  const Runtime runtime_;

  std::unique_ptr<Catalog> catalog_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<LogStore> logs_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Database> database_;
};

}  // namespace stele::test
