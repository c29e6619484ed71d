// grpc.health.v1.Health, which load balancers and Kubernetes ask.
#pragma once

#include <functional>

#include "grpcserver/call.h"

namespace stele::grpcserver {

// Adds Check and Watch. They know the server as a whole, named "", and each service that `methods`
// has by now. `is_serving` speaks for all of those: it is thread-safe, and never waits for long.
void AddHealth(const std::function<bool()>& is_serving, Methods& methods);

}  // namespace stele::grpcserver
