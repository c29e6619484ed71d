// Hosts tablets: serves their reads and writes, within one memory budget, and maintains them.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "node/admission.h"
#include "node/host.h"
#include "service/service.h"

namespace stele {

inline constexpr std::string_view kLocalNodeName = "local";

// How many threads of the background executor a node's flushes and compactions can take.
struct NodeThreads {
  explicit NodeThreads(const Options& options);

  size_t flushes;
  size_t compactions;
};

// Thread-safe. What it is given outlives it.
class Node final : public DataService {
 public:
  // `on_garbage` is called, on any thread, when a file may have become garbage.
  Node(const Runtime& runtime, RecordStore& records, Store& store, LogStore& logs,
       const Options& options, std::function<void()> on_garbage);
  ~Node() override;

  // Recovers every table. Call it first.
  Status Start();
  // Ends the background work and flushes, so that the next start has nothing to replay. Reports
  // trouble as warnings. REQUIRES: no call is running, and none follows.
  void Close();

  void Prefetch(TableId table, std::span<const std::string_view> keys) override;
  Status Get(const CallContext& context, TableId table, std::span<const std::string_view> keys,
             const ScanSpec& spec, std::span<Row> rows) override;
  Result<std::unique_ptr<RowStream>> Scan(TableId table, ScanSpec spec, ScanMode mode) override;
  Result<WriteReply> Write(const CallContext& context, const WriteRequest& request) override;
  Status StartWrite(const CallContext& context, const WriteRequest& request,
                    WriteCallback done) override;

  // Follows what the catalog now says of a table. kNotFound if it is gone.
  Status Follow(TableId table);
  Result<std::vector<TabletInfo>> ListTablets(TableId table);
  Status Flush(TableId table);
  Status Compact(TableId table);
  Status Split(TableId table, std::string_view row);
  Status Merge(TableId table, std::string_view row);
  // As in Engine.
  Status Settle();
  Status CompactSome(TableId table, std::string_view row, uint64_t choice);

  std::set<std::string> PinnedFiles() { return files_.Pinned(); }
  uint64_t unflushed_bytes() const { return budget_.unflushed_bytes(); }

 private:
  using Visit = std::function<Status(const std::shared_ptr<Tablet>&)>;

  // Visits, in order, the tablets that hold `rows`. Goes on to the successors of one that is
  // stopped under it, which `visit` reports with kCancelled.
  Status ForEachTablet(TableId table, KeyRange rows, const Visit& visit);
  void FollowAll();
  void TrimLogs();
  // Picks up what the passing of time, or an earlier failure, has left to do.
  void MakeRound();

  const Runtime& runtime_;
  LogStore& log_store_;
  MemoryBudget budget_;
  FileSet files_;
  const TabletEnvironment environment_;
  RouteTable routes_;
  LogKeeper logs_;
  TabletHost host_;
  Compactor compactor_;
  Flusher flusher_;
  Admission admission_;
  TaskScope rounds_;
};

}  // namespace stele
