// The client's half of transactions: it drives the steps of service/txn_request.h over any
// DataService. The public API (stele/transaction.h) stands on this, and states the contracts.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/executor.h"
#include "service/service.h"
#include "stele/transaction.h"

namespace stele::txn {

// A transaction's scan. It keeps the transaction's memory, but not the transaction open.
class Cursor {
 public:
  virtual ~Cursor() = default;
  // Replaces `batch` by one of at most one row, which is guarded from then on. Do not call it again
  // after an error or the last batch.
  virtual Status Next(RowBatch& batch) = 0;
};

// One transaction. For one thread at a time; neither it nor a cursor may outlive its client. It has
// done nothing that needs undoing until Commit, so it can be dropped at any time.
class Driver {
 public:
  virtual ~Driver() = default;

  // Fills `rows[i]` for `keys[i]`.
  virtual Status Get(TableId table, std::span<const std::string_view> keys, const ScanSpec& spec,
                     std::span<Row> rows) = 0;
  // Reads nothing yet.
  virtual std::unique_ptr<Cursor> Scan(TableId table, ScanSpec spec) = 0;
  virtual Status Apply(TableId table, const Mutation& mutation) = 0;
  virtual Result<int64_t> Increment(TableId table, std::string_view row, std::string_view family,
                                    std::string_view qualifier, int64_t amount) = 0;

  virtual Status Commit() = 0;
  virtual void Rollback() = 0;
  virtual std::string id() = 0;
};

struct ClientOptions {
  // Random, not 0, and not the client of any write's token. It names the transactions, and seeds
  // the delays between attempts.
  uint64_t id = 0;
  Duration timeout = std::chrono::seconds(60);  // Of each call to the service.
  // Whether two rows are thought to be in different tablets. It may be empty, or wrong.
  std::function<bool(TableId, std::string_view, std::string_view)> are_apart;
};

// Thread-safe.
class Client {
 public:
  using Body = std::function<Status(const std::shared_ptr<Driver>&)>;

  // Waits for the clean-up after its transactions.
  virtual ~Client() = default;

  virtual std::shared_ptr<Driver> Begin(const TransactionOptions& options) = 0;
  virtual Status Transact(const Body& body, const TransactionOptions& options) = 0;
  virtual Result<bool> DidCommit(std::string_view id) = 0;
};

// The first three outlive it. `data` retries what can be retried, as a router does. Commit sends
// kResolve with StartTransact, `executor` sends kForget, and all other steps are calls of Transact
// on the caller's thread. It waits with std::this_thread::sleep_for.
std::unique_ptr<Client> NewClient(DataService& data, Clock& clock, Executor& executor,
                                  ClientOptions options);

}  // namespace stele::txn
