// The API on services in this process.
#pragma once

#include <memory>

#include "client/backend.h"

namespace stele {

// `owner` keeps the two services alive, and is let go after their last call has ended.
std::shared_ptr<Backend> NewLocalBackend(DataService& data, AdminService& admin, Duration timeout,
                                         std::shared_ptr<void> owner);

}  // namespace stele
