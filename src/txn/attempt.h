#pragma once

#include <memory>
#include <optional>

#include "txn/workspace.h"

namespace stele::txn {

// One transaction, from its beginning to its commit or its first conflict.
class Attempt final : public Driver, public std::enable_shared_from_this<Attempt> {
 public:
  Attempt(Surroundings& client, const TransactionOptions& options, WriteToken id, Instant deadline);

  Status Get(TableId table, std::span<const std::string_view> keys, const ScanSpec& spec,
             std::span<Row> rows) override;
  std::unique_ptr<Cursor> Scan(TableId table, ScanSpec spec) override;
  Status Apply(TableId table, const Mutation& mutation) override;
  Result<int64_t> Increment(TableId table, std::string_view row, std::string_view family,
                            std::string_view qualifier, int64_t amount) override;
  Status Commit() override;
  void Rollback() override;
  std::string id() override;

  // Ends it for a failure of the code that uses it, and returns what to make of that. If its reads
  // were not of one state the failure means nothing, and is replaced by a conflict.
  Status Abandon(const Status& failure);
  // Why it is over, if it is.
  const Status& end() const { return work_.end; }

 private:
  Status Read(TableId table, std::span<const std::string_view> keys, const ScanSpec& spec,
              std::span<Row> rows);
  Result<std::vector<TxnOutcome>> ReadBesideLast(std::vector<TxnItem> items, const ScanSpec& spec);
  Status MakeCoherent();

  Workspace work_;
  std::optional<uint32_t> last_row_;  // The span that was last added by a Get.
  bool has_committed_ = false;
};

}  // namespace stele::txn
