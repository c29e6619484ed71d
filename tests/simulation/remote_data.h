// Reads, writes and steps of transactions that go over the wire, as src/rpc would send and serve
// them.
#pragma once

#include <memory>

#include "simulation/host.h"

namespace stele::sim {

enum class Serving : uint8_t { kHosted, kRouted };

// Makes one attempt at each call. Destroying it calls back the writes in progress.
std::unique_ptr<DataService> ConnectData(const Endpoint& from, Host& host, Serving serving);

}  // namespace stele::sim
