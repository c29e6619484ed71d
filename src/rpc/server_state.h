// What all the connections of a server share.
#pragma once

#include <atomic>
#include <cstddef>

#include "base/executor.h"
#include "rpc/budget.h"
#include "rpc/server.h"
#include "rpc/write_gate.h"

namespace stele::rpc {

struct ServerState {
  DataService& data;
  AdminService& admin;
  FailurePoints& failures;
  const ServerOptions options;

  Budget budget{options.memory_bytes};
  WriteGates write_gates;
  std::atomic<size_t> connections = 0;
  std::atomic<size_t> scans = 0;

  // One pool for each reason to wait, so that writes held back for memory do not delay reads, and
  // compactions delay nothing.
  ThreadPool readers{"stele-read", 16};
  ThreadPool writers{"stele-write", 16};
  ThreadPool administrators{"stele-admin", 8};
  ThreadPool maintainers{"stele-maintain", 4};
};

}  // namespace stele::rpc
