#pragma once

#include <memory>

#include "base/executor.h"
#include "txn/client.h"

namespace stele {

// A backend's client of transactions. Destroying it waits for their clean-up, which uses `data`.
class Transactions {
 public:
  // It chooses options.id.
  Transactions(DataService& data, txn::ClientOptions options);

  txn::Client& client() const { return *client_; }

 private:
  SystemClock clock_;
  ThreadPool cleaners_{"stele-forget", 1};
  std::unique_ptr<txn::Client> client_;
};

}  // namespace stele
