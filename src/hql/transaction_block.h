// The statements of a session from BEGIN to COMMIT or ROLLBACK.
#pragma once

#include <optional>

#include "hql/ast.h"
#include "stele/transaction.h"

namespace stele::hql {

// A failure rolls the transaction back but leaves the block open. Otherwise the statements that
// were meant to follow in it would each take effect on their own.
class TransactionBlock {
 public:
  enum class State : uint8_t { kNone, kOpen, kFailed };

  State state() const { return state_; }
  // Null unless it is open.
  Transaction* transaction() { return transaction_ ? &*transaction_ : nullptr; }

  // Whether a statement can run now, with the reason if not.
  Status Admit(const Statement::Body& statement) const;
  Status Run(const Database& db, TransactionCommand command);
  // For any failure of a statement.
  void Fail();

 private:
  State state_ = State::kNone;
  std::optional<Transaction> transaction_;
};

}  // namespace stele::hql
