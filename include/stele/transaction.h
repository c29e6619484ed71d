// Serializable transactions over any rows of any tables.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stele/database.h"

namespace stele {

// What one transaction can hold. A call that would pass either ends it with kInvalidArgument.
inline constexpr size_t kMaxTransactionBytes = size_t{64} << 20;  // Of keys and mutations.
inline constexpr size_t kMaxTransactionRows = 100'000;  // Rows written or got, and ranges scanned.

struct TransactionOptions {
  // From Begin. After it, calls fail with kExpired. For Transact, it covers all attempts.
  std::chrono::milliseconds timeout = std::chrono::minutes(5);
  // How long its commit can keep rows locked before others may abort it, as they must if its client
  // has died. It is lengthened for a big transaction.
  std::chrono::milliseconds lease = std::chrono::seconds(5);
  // Each read checks that the earlier ones still hold, so all of them show one state. Without this,
  // that is known only once Commit succeeds.
  bool consistent_reads = true;
  // For a transaction within one tablet. Others always sync.
  Durability durability = Durability::kSync;
};

// Printable. Keep it to ask Database::DidCommit.
struct TransactionId {
  std::string text;
};

class TransactionState;

// Optimistic: it locks nothing until it commits, and fails with kConflict if a row that it read, or
// any row in a range that it scanned, was written meanwhile. After kConflict or kExpired from any
// call, or passing a limit, it is over, has left no trace, and repeats that error. Dropping it
// rolls it back.
//
// Reads show its own writes. For one thread at a time, and its tables must be of its database.
class Transaction {
 public:
  explicit Transaction(std::shared_ptr<TransactionState> state);
  Transaction(Transaction&& other) noexcept;
  Transaction& operator=(Transaction&& other) noexcept;
  ~Transaction();

  // These take what Table's calls do.
  Result<Row> Get(const Table& table, std::string_view row, const ScanSpec& spec = {});
  Result<std::vector<Row>> MultiGet(const Table& table, std::span<const std::string> rows,
                                    const ScanSpec& spec = {});
  // Only the rows as far as it is read are guarded. It shows the writes made before this call,
  // and takes no sieve.
  Scanner Scan(const Table& table, ScanSpec spec = {});

  // These are buffered, so a mistake in one may show only at a later read of its row, or at Commit.
  Status Apply(const Table& table, const Mutation& mutation);
  Status Put(const Table& table, std::string_view row, std::string_view family,
             std::string_view qualifier, std::string_view value);
  Status Delete(const Table& table, std::string_view row);
  // Reads the row. To add to a counter without that, Apply a Mutation::Add.
  Result<int64_t> Increment(const Table& table, std::string_view row, std::string_view family,
                            std::string_view qualifier, int64_t amount);

  // After success, every read through any interface shows all the writes. After any error but
  // kOutcomeUnknown, none ever will. That one means that the outcome could not be learnt in time.
  Status Commit();
  void Rollback();

  // Empty until it has written something, and the same from then on.
  TransactionId id() const;

 private:
  std::shared_ptr<TransactionState> state_;
};

}  // namespace stele
