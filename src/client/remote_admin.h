#pragma once

#include <functional>
#include <memory>

#include "rpc/call.h"
#include "service/service.h"

namespace stele {

// As Channel::Run.
using CallRunner = std::function<Status(rpc::Call&)>;

// The AdminService of whichever server `run` reaches.
std::unique_ptr<AdminService> NewRemoteAdmin(CallRunner run, Duration timeout);

}  // namespace stele
