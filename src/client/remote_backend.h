// The API over one connection, to a server that has all rows or routes for its clients.
#pragma once

#include <memory>

#include "client/backend.h"
#include "rpc/channel.h"

namespace stele {

// `client` is the id that `channel` was opened with.
std::shared_ptr<Backend> NewRemoteBackend(std::unique_ptr<rpc::Channel> channel, uint64_t client,
                                          Duration timeout);

}  // namespace stele
