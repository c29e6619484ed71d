// Serves the Cloud Bigtable API, and gRPC's health checks.
#pragma once

#include <cstdint>
#include <memory>

#include "grpcserver/server.h"
#include "service/backing.h"

namespace stele::bigtable {

inline constexpr uint16_t kDefaultPort = 8086;

// What `backing` refers to must outlive the server.
Result<std::unique_ptr<grpcserver::Server>> StartServer(const Backing& backing,
                                                        const grpcserver::ServerOptions& options);

}  // namespace stele::bigtable
