// A client's connection, which comes back by itself, and the calls that share it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "rpc/address.h"
#include "rpc/call.h"

namespace stele::rpc {

// Thread-safe. Each call is retried within its timeout where that is safe.
class Channel {
 public:
  // Tries each address once. `client` is the id in this client's write tokens.
  static Result<std::unique_ptr<Channel>> Open(std::vector<Address> addresses, uint64_t client,
                                               Duration timeout);
  // Waits for the calls from Start, except those of scans.
  virtual ~Channel() = default;

  // Returns call.status when the call has ended.
  virtual Status Run(Call& call) = 0;
  // Waits only while too many calls are in progress. `done` is called once, on any thread, and
  // must not block or use the channel.
  virtual void Start(Call call, std::function<void(Call&)> done) = 0;
};

}  // namespace stele::rpc
