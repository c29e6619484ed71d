#include "client/transactions.h"

#include <random>
#include <utility>

namespace stele {

Transactions::Transactions(DataService& data, txn::ClientOptions options) {
  std::random_device entropy;
  options.id = std::uniform_int_distribution<uint64_t>(1)(entropy);
  client_ = txn::NewClient(data, clock_, cleaners_, std::move(options));
}

}  // namespace stele
