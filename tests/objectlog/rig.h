// Nodes that share a store and a catalog in memory, and a log that remembers what it was given.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <vector>

#include "catalog/memory_catalog.h"
#include "objectlog/object_log.h"
#include "support/assertions.h"
#include "support/memory_shared_store.h"

namespace stele::test {

using Call = MemorySharedStore::Call;
using Request = MemorySharedStore::Request;
using Positions = std::map<TabletId, LogPosition>;
using Records = std::map<TabletId, std::vector<std::string>>;

inline constexpr LogId kLog = 7;
inline constexpr Duration kNeverStalls = std::chrono::hours(1);

std::string NameOf(uint64_t number);
bool IsPutOf(const Request& request, uint64_t number);
bool IsRolled(const std::string& name);
Status Down();
// False if it has not come true in a minute.
bool Eventually(const std::function<bool()>& condition);
// The records of `from` in a sealed log.
Result<Records> Replayed(const ObjectLogParts& parts, const LogRecord& sealed,
                         const Positions& from);

// Holds threads up until it is opened.
class Gate {
 public:
  void Pass();
  void AwaitArrivals(int count);
  void Open();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int arrivals_ = 0;
  bool open_ = false;
};

// A value that one thread sets while others use it.
template <typename T>
class Shared {
 public:
  void Set(T value) {
    const std::lock_guard lock(mutex_);
    value_ = std::move(value);
  }
  T Get() const {
    const std::lock_guard lock(mutex_);
    return value_;
  }

 private:
  mutable std::mutex mutex_;
  T value_;
};

struct World {
  World();
  // Makes the only tablet refer to `log`, or with 0 to none.
  void Refer(LogId log);
  std::vector<std::string> Names() const;
  LogRecord Record();

  const std::shared_ptr<MemoryObjects> objects = std::make_shared<MemoryObjects>();
  MemoryCatalog catalog;
  RecordStore records{catalog};
};

class Node final : private Catalog {
 public:
  // A copy of `apply` can be run at any later time.
  using CommitHook =
      std::function<Result<Revision>(const std::function<Result<Revision>()>& apply)>;

  explicit Node(World& world);

  // No commit of this node lands from now on.
  void Evict();
  Result<LogRecord> Seal() { return SealLog(parts, kLog); }
  Status Collect() {
    return CollectLogs(parts, [](LogId /*log*/) { return true; });
  }

  Shared<MemorySharedStore::Hook> on_request;
  Shared<CommitHook> on_commit;
  Shared<std::string> last_warning;
  FailurePoints failures;

 private:
  Result<std::optional<CatalogEntry>> Get(const std::string& key) override;
  Result<std::vector<CatalogEntry>> List(const std::string& prefix) override;
  Result<Revision> Commit(const CatalogTransaction& transaction) override;

  World& world_;
  std::mutex fence_mutex_;
  bool evicted_ = false;
  SystemClock clock_;
  ManualExecutor executor_{clock_};
  const Runtime runtime_;
  RecordStore records_{*this};
  MemorySharedStore store_;

 public:
  const ObjectLogParts parts{runtime_, records_, store_};
};

// Writes kLog. Thread-safe.
class Writer {
 public:
  Writer(const ObjectLogParts& parts, const ObjectLogOptions& options);

  // Appends a record like no other, of at least this size.
  Result<LogPosition> Append(TabletId tablet, size_t bytes = 0);
  // And waits for it.
  Status Write(TabletId tablet, size_t bytes = 0);
  Status Wait(LogPosition goal);
  // Writes `count` objects, for tablets 1 to 3 by turns.
  void WriteObjects(int count, size_t bytes = 0);
  // Starts the put of one more object, and does not wait for it.
  LogPosition Send(TabletId tablet);

  // What it was given for `from`, and ends at or before `end`.
  Records Given(const Positions& from, LogPosition end = UINT64_MAX) const;
  // The end of the last of `records`, or 0.
  LogPosition EndOf(const Records& records) const;
  LogPosition acknowledged() const;

  ObjectLog* operator->() { return log_.get(); }

 private:
  struct Entry {
    TabletId tablet = 0;
    LogPosition start = 0;
    LogPosition end = 0;
    std::string bytes;
  };

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
  LogPosition acknowledged_ = 0;
  const std::shared_ptr<ObjectLog> log_;
};

class Rig : public testing::Test {
 protected:
  // Evicts the owner, and replays as the heir.
  Result<Records> TakeOver(const Positions& from);
  Result<Records> TakeOver() { return TakeOver(all_); }

  const Positions all_{{1, 0}, {2, 0}, {3, 0}};
  ObjectLogOptions options_{.stall_after = kNeverStalls};
  World world_;
  Node owner_{world_};
  Node heir_{world_};
};

}  // namespace stele::test
