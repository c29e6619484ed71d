// One request of a client, from its first sending to its outcome.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "base/buffer.h"
#include "base/clock.h"
#include "rpc/protocol.h"
#include "stele/status.h"

namespace stele::rpc {

class Waiter;

struct Call {
  // From NewRequest.
  Buffer request;
  Duration timeout{};
  bool only_reads = false;  // For kTransact.

  // Set when the call ends.
  Status status;
  Buffer reply;
  bool in_doubt = false;  // Some sending got no answer, and may have been applied.
  std::string_view result() const { return Frame(reply.view()).payload(); }

  // The rest is the channel's.
  uint64_t id = 0;
  std::function<void(Call&)> done;  // Empty if a thread waits for the call.
  Waiter* waiter = nullptr;

  Op op() const { return Frame(request.view()).op(); }
};

}  // namespace stele::rpc
