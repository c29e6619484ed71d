// What a node offers to the layers above it, in process or behind the native protocol.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "model/ids.h"
#include "model/row_batch.h"
#include "model/write_request.h"
#include "stele/cluster.h"
#include "stele/scan_spec.h"
#include "stele/schema.h"
#include "stele/status.h"

namespace stele {

class AccessService;
class ControlService;
class ImportService;
class Settings;
class SnapshotService;
struct ReplicateReply;
struct ReplicateRequest;
struct ChangeBatch;
struct ChangeRequest;
struct TxnReply;
struct TxnRequest;

enum class Priority : uint8_t { kInteractive = 0, kBulk = 1 };

// Goes with every request for data.
struct CallContext {
  std::string_view principal;
  // How long the call may wait, counted from when it first has to.
  Duration timeout = std::chrono::seconds(60);
  Priority priority = Priority::kInteractive;
  // If false, a call that would wait for a disk, a lock or memory, or would run for long, does
  // nothing and returns kWouldBlock. Network threads call this way first.
  bool may_block = true;
};

// One scan across a table's tablets. For one thread at a time; must not outlive its service.
class RowStream {
 public:
  virtual ~RowStream() = default;
  // Replaces `batch`. After an error, kWouldBlock included, or the last batch, drop the stream.
  virtual Status Next(const CallContext& context, RowBatch& batch) = 0;
};

// To explain is to count, and to report on each tablet too.
enum class ScanMode : uint8_t { kRows = 0, kCount = 1, kExplain = 2 };

// Prefetching fewer rows than this gains nothing, and more push each other out of the processor.
inline constexpr size_t kMinPrefetchRows = 4;
inline constexpr size_t kMaxPrefetchRows = 16;

// Thread-safe. Checks all its arguments. An unknown table is kNotFound.
class DataService {
 public:
  using WriteCallback = std::function<void(Result<WriteReply>)>;
  using TxnCallback = std::function<void(Result<TxnReply>)>;

  virtual ~DataService() = default;

  // Fills `rows[i]` for `keys[i]`, reusing its memory.
  virtual Status Get(const CallContext& context, TableId table,
                     std::span<const std::string_view> keys, const ScanSpec& spec,
                     std::span<Row> rows) = 0;
  // Says that each of these rows is about to be read whole, which makes those reads cheaper if the
  // rows are cached. It never waits, and changes no answer.
  virtual void Prefetch(TableId table, std::span<const std::string_view> keys) = 0;
  // Reads nothing yet. With `spec.nearest` it takes no offset or limit, and gives the nearest rows
  // of each tablet in the order of their keys, as rows in any mode. The client merges those.
  virtual Result<std::unique_ptr<RowStream>> Scan(TableId table, ScanSpec spec, ScanMode mode) = 0;

  // Returns when the write is as durable as it asked to be. If the whole call fails, nothing was
  // written, unless with kOutcomeUnknown. REQUIRES: context.may_block.
  virtual Result<WriteReply> Write(const CallContext& context, const WriteRequest& request) = 0;
  // The same without waiting for the log, and done with `request` on return. If this fails,
  // nothing was written and `done` is dropped. Otherwise `done` is called once, perhaps before
  // this returns, on any thread; it must not block.
  virtual Status StartWrite(const CallContext& context, const WriteRequest& request,
                            WriteCallback done) = 0;

  // One step of a transaction (service/txn_request.h), on the terms of Write and StartWrite. A
  // service that does not override these refuses transactions.
  virtual Result<TxnReply> Transact(const CallContext& context, const TxnRequest& request);
  virtual Status StartTransact(const CallContext& context, const TxnRequest& request,
                               TxnCallback done);

  // Gives a replica its source's changes (service/replicate_request.h), and returns when they are
  // durable. A service that does not override this refuses them.
  virtual Result<ReplicateReply> Replicate(const CallContext& context,
                                           const ReplicateRequest& request);

  // The next of a table's changes (service/change_stream.h), without waiting for any. Its errors
  // are those of ChangeReader. REQUIRES: context.may_block.
  virtual Result<ChangeBatch> ReadChanges(const CallContext& context, const ChangeRequest& request);
};

// Thread-safe, and any call may block. The contracts are those of stele/database.h and table.h.
class AdminService {
 public:
  virtual ~AdminService() = default;

  virtual Status CreateNamespace(std::string_view path) = 0;
  // Stored and returned, and not acted on. The root has none.
  virtual Result<Attributes> GetNamespaceAttributes(std::string_view path) = 0;
  virtual Status SetNamespaceAttributes(std::string_view path, const Attributes& attributes) = 0;
  virtual Status DropNamespace(std::string_view path) = 0;
  virtual Result<std::vector<ListingEntry>> List(std::string_view path) = 0;

  virtual Result<TableId> CreateTable(std::string_view path, const TableSchema& schema,
                                      const std::vector<std::string>& splits) = 0;
  virtual Result<TableId> FindTable(std::string_view path) = 0;
  virtual Status AlterTable(std::string_view path, const TableSchema& schema) = 0;
  virtual Status RenameTable(std::string_view from, std::string_view to) = 0;
  virtual Status DropTable(std::string_view path) = 0;

  virtual Result<TableSchema> GetSchema(TableId table) = 0;
  virtual Result<std::vector<TabletInfo>> ListTablets(TableId table) = 0;
  // These take the tablets that reach into `rows`.
  virtual Status Flush(TableId table, const KeyRange& rows) = 0;
  virtual Status Compact(TableId table, const KeyRange& rows) = 0;
  virtual Status BuildIndexes(TableId table) = 0;
  virtual Status Split(TableId table, std::string_view row) = 0;
  virtual Status Merge(TableId table, std::string_view row) = 0;
  virtual Status Move(TableId table, std::string_view row, std::string_view node) = 0;

  virtual Result<CheckReport> Check() = 0;
  virtual Result<ClusterInfo> Describe() = 0;
  // False undoes it.
  virtual Status Drain(std::string_view node, bool drained) = 0;

  // For a backup: every stored setting, by its key.
  virtual Result<Attributes> ExportSettings();
  // Stores those whose keys are free, and returns the keys that hold something else.
  virtual Result<std::vector<std::string>> ImportSettings(const Attributes& values);

  // A random id that is stored, as the setting kDatabaseIdKey, when it is first asked for.
  Result<std::string> DatabaseId();

  // These two last as long as this does. Only a node has settings, and not its clients.
  virtual Settings* settings() { return nullptr; }
  virtual ControlService* controls() { return nullptr; }
  // Lasts as long as this does. Null if it takes no imports.
  virtual ImportService* imports() { return nullptr; }
  // The same for snapshots.
  virtual SnapshotService* snapshots() { return nullptr; }
  // And for users and their rights.
  virtual AccessService* access() { return nullptr; }
};

}  // namespace stele
