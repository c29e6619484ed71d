// A service with made-up rows, which a test can watch, stall and make fail.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "service/service.h"

namespace stele::test {

// A Get of "missing" finds nothing, one of a number finds a value of that many bytes, and any other
// finds its key as the value. A scan finds the rows "r100" to "r199", of three cells each, seven
// items to a batch. A call on a key that starts with "slow" has to block, as Compact does.
class FakeService : public DataService, public AdminService {
 public:
  struct SeenWrite {
    WriteToken token;
    bool is_retry = false;
    Priority priority = Priority::kInteractive;
    size_t rows = 0;
  };
  struct State {
    // Set by the test.
    bool stalled = false;             // Calls that block wait until this is cleared.
    bool hold_writes = false;         // Writes go to `held` instead of finishing.
    std::deque<Status> write_errors;  // For the next writes, one each.
    uint64_t schema_version = 1;      // The family is named "f" and this number.
    std::vector<NodeInfo> nodes;      // What Describe reports.

    // Set by the service.
    size_t gets = 0;
    size_t blocked = 0;  // Calls that have blocked, ever.
    size_t open_streams = 0;
    size_t batches = 0;
    std::vector<std::vector<std::string>> prefetches;
    std::vector<ScanSpec> scans;
    std::vector<SeenWrite> writes;
    std::vector<WriteCallback> held;
  };

  State Seen();
  void Change(const std::function<void(State&)>& change);
  // False if it has not come true within a generous time.
  bool Await(const std::function<bool(const State&)>& condition);
  // Ends the stall, and finishes the writes that are held.
  void Release();

  Status Get(const CallContext& context, TableId table, std::span<const std::string_view> keys,
             const ScanSpec& spec, std::span<Row> rows) override;
  void Prefetch(TableId table, std::span<const std::string_view> keys) override;
  Result<std::unique_ptr<RowStream>> Scan(TableId table, ScanSpec spec, ScanMode mode) override;
  Status StartWrite(const CallContext& context, const WriteRequest& request,
                    WriteCallback done) override;
  Result<WriteReply> Write(const CallContext&, const WriteRequest&) override { return Absent(); }

  Result<TableId> FindTable(std::string_view) override { return TableId{1}; }
  Status Compact(TableId, const KeyRange&) override { return Block(); }
  Status BuildIndexes(TableId) override { return Block(); }

  Status CreateNamespace(std::string_view) override { return Block(); }
  Result<Attributes> GetNamespaceAttributes(std::string_view) override { return Absent(); }
  Status SetNamespaceAttributes(std::string_view, const Attributes&) override { return Absent(); }
  Status DropNamespace(std::string_view) override { return Absent(); }
  Result<std::vector<ListingEntry>> List(std::string_view) override { return Absent(); }
  Result<TableId> CreateTable(std::string_view, const TableSchema&,
                              const std::vector<std::string>&) override {
    return Absent();
  }
  Status AlterTable(std::string_view, const TableSchema&) override { return Absent(); }
  Status RenameTable(std::string_view, std::string_view) override { return Absent(); }
  Status DropTable(std::string_view) override { return Absent(); }
  Result<TableSchema> GetSchema(TableId) override { return Absent(); }
  Result<std::vector<TabletInfo>> ListTablets(TableId) override { return Absent(); }
  Status Flush(TableId, const KeyRange&) override { return Absent(); }
  Status Split(TableId, std::string_view) override { return Absent(); }
  Status Merge(TableId, std::string_view) override { return Absent(); }
  Status Move(TableId, std::string_view, std::string_view) override { return Absent(); }
  Result<CheckReport> Check() override { return Absent(); }
  Result<ClusterInfo> Describe() override { return ClusterInfo{.nodes = Seen().nodes}; }
  Status Drain(std::string_view, bool) override { return Absent(); }

 private:
  class Stream;

  static Status Absent() { return {Code::kUnimplemented, "not in the fake"}; }
  Status Block();
  Status BlockIfSlow(const CallContext& context, std::string_view key);
  std::shared_ptr<const FamilyNames> Names();

  std::mutex mutex_;
  std::condition_variable changed_;
  State state_;
};

}  // namespace stele::test
