#include "stele/transaction.h"

#include <utility>

#include "base/errors.h"
#include "client/client_access.h"
#include "client/scanner_impl.h"
#include "txn/client.h"

namespace stele {

class TransactionState {
 public:
  TransactionState(std::shared_ptr<Backend> backend, std::shared_ptr<txn::Driver> driver)
      : backend_(std::move(backend)), driver_(std::move(driver)) {}

  txn::Driver& driver() const { return *driver_; }

  // Another database has the same ids for other tables.
  Result<TableId> IdOf(const Table& table) const {
    const TableHandle& handle = *ClientAccess::HandleOf(table);
    if (&handle.backend() == backend_.get()) return handle.id();
    return Invalid("the table was opened from another Database than the transaction's");
  }

 private:
  const std::shared_ptr<Backend> backend_;
  const std::shared_ptr<txn::Driver> driver_;
};

namespace {

class CursorSource final : public BatchSource {
 public:
  explicit CursorSource(std::unique_ptr<txn::Cursor> cursor) : cursor_(std::move(cursor)) {}

  Status Next(RowBatch& batch) override { return cursor_->Next(batch); }

 private:
  const std::unique_ptr<txn::Cursor> cursor_;
};

}  // namespace

Transaction::Transaction(std::shared_ptr<TransactionState> state) : state_(std::move(state)) {}
Transaction::Transaction(Transaction&& other) noexcept = default;

Transaction& Transaction::operator=(Transaction&& other) noexcept {
  const Transaction replaced(std::exchange(state_, std::move(other.state_)));
  return *this;
}

// Its scans may live on, and must say that it is over.
Transaction::~Transaction() {
  if (state_ != nullptr) Rollback();
}

Result<Row> Transaction::Get(const Table& table, std::string_view row, const ScanSpec& spec) {
  STELE_ASSIGN_OR_RETURN(const TableId id, state_->IdOf(table));
  Row found;
  STELE_RETURN_IF_ERROR(state_->driver().Get(id, {&row, 1}, spec, {&found, 1}));
  return found;
}

Result<std::vector<Row>> Transaction::MultiGet(const Table& table,
                                               std::span<const std::string> rows,
                                               const ScanSpec& spec) {
  STELE_ASSIGN_OR_RETURN(const TableId id, state_->IdOf(table));
  const std::vector<std::string_view> keys(rows.begin(), rows.end());
  std::vector<Row> found(keys.size());
  STELE_RETURN_IF_ERROR(state_->driver().Get(id, keys, spec, found));
  return found;
}

Scanner Transaction::Scan(const Table& table, ScanSpec spec) {
  const auto open = [&]() -> Result<std::unique_ptr<BatchSource>> {
    STELE_ASSIGN_OR_RETURN(const TableId id, state_->IdOf(table));
    return std::make_unique<CursorSource>(state_->driver().Scan(id, std::move(spec)));
  };
  return Scanner(std::make_unique<Scanner::Impl>(ClientAccess::HandleOf(table), open()));
}

Status Transaction::Apply(const Table& table, const Mutation& mutation) {
  STELE_ASSIGN_OR_RETURN(const TableId id, state_->IdOf(table));
  return state_->driver().Apply(id, mutation);
}

Status Transaction::Put(const Table& table, std::string_view row, std::string_view family,
                        std::string_view qualifier, std::string_view value) {
  return Apply(table, Mutation(row).Put(family, qualifier, value));
}

Status Transaction::Delete(const Table& table, std::string_view row) {
  return Apply(table, Mutation(row).DeleteRow());
}

Result<int64_t> Transaction::Increment(const Table& table, std::string_view row,
                                       std::string_view family, std::string_view qualifier,
                                       int64_t amount) {
  STELE_ASSIGN_OR_RETURN(const TableId id, state_->IdOf(table));
  return state_->driver().Increment(id, row, family, qualifier, amount);
}

Status Transaction::Commit() { return state_->driver().Commit(); }

void Transaction::Rollback() { state_->driver().Rollback(); }

TransactionId Transaction::id() const { return {state_->driver().id()}; }

Transaction Database::Begin() const { return Begin({}); }

Transaction Database::Begin(const TransactionOptions& options) const {
  return Transaction(
      std::make_shared<TransactionState>(backend_, backend_->transactions().Begin(options)));
}

Status Database::Transact(const std::function<Status(Transaction&)>& body) const {
  return Transact(body, {});
}

Status Database::Transact(const std::function<Status(Transaction&)>& body,
                          const TransactionOptions& options) const {
  // It lasts until after the commit, since dropping it rolls back.
  Transaction transaction(nullptr);
  return backend_->transactions().Transact(
      [&](const std::shared_ptr<txn::Driver>& driver) {
        transaction = Transaction(std::make_shared<TransactionState>(backend_, driver));
        return body(transaction);
      },
      options);
}

Result<bool> Database::DidCommit(const TransactionId& id) const {
  return backend_->transactions().DidCommit(id.text);
}

}  // namespace stele
