#pragma once

#include <memory>

#include "rpc/channel.h"
#include "service/service.h"

namespace stele {

// A server's AdminService. `channel` must outlive it.
std::unique_ptr<AdminService> NewRemoteAdmin(rpc::Channel& channel, Duration timeout);

}  // namespace stele
