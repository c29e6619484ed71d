#include <random>
#include <utility>

#include "base/errors.h"
#include "client/remote_backend.h"
#include "client/routing_backend.h"
#include "rpc/protocol.h"
#include "stele/database.h"

namespace stele {

Result<Database> Connect(std::string_view address, const ConnectOptions& options) {
  STELE_ASSIGN_OR_RETURN(const Duration timeout, CheckTimeout(options.timeout));
  STELE_ASSIGN_OR_RETURN(const auto addresses, net::ParseAddresses(address, rpc::kDefaultPort));
  STELE_ASSIGN_OR_RETURN(const auto credentials, rpc::Credentials::From(options));
  std::random_device entropy;
  const uint64_t client = std::uniform_int_distribution<uint64_t>(1)(entropy);
  STELE_ASSIGN_OR_RETURN(auto channel, rpc::Channel::Open(addresses, client, timeout, credentials));
  if (options.route && channel->reached_cluster()) {
    return Database(NewRoutingBackend(*channel, addresses, client, timeout, credentials));
  }
  return Database(NewRemoteBackend(std::move(channel), client, timeout));
}

}  // namespace stele
