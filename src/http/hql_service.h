// The routes under /v1/.
#pragma once

#include <string>
#include <utility>

#include "http/connection.h"
#include "http/transactions.h"
#include "stele/database.h"

namespace stele::http {

// Thread-safe. Each route sends its reply on `connection`.
class HqlService {
 public:
  HqlService(Database db, std::chrono::milliseconds transaction_idle_timeout)
      : db_(std::move(db)), transactions_(transaction_idle_timeout) {}

  void RunStatement(std::string body, Connection& connection);
  void TellOutcome(const std::string& body, Connection& connection) const;
  void ExpireTransactions() { transactions_.Expire(); }

 private:
  const Database db_;
  OpenTransactions transactions_;
};

}  // namespace stele::http
