// A call as its session sees it, and the reuse of calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "hbase/call.h"
#include "net/budget.h"

namespace stele::hbase {

class Session;

// While it is away, only the thread that runs it touches it.
class SessionCall final : public Call {
 public:
  // Runs the handler on the network thread, and returns whether that finished the call. If not,
  // the call is away.
  bool RunAtOnce();
  // The call may be gone by the time that this returns.
  void RunOnWorker();
  void Finish(Outcome result) override;

  Session* session = nullptr;
  const Method* method = nullptr;
  uint32_t id = 0;
  Buffer frame;                     // What `request` and `request_cells` refer to.
  std::optional<net::Lease> lease;  // For a frame that had a buffer of its own.
  Outcome outcome;
  SessionCall* next_finished = nullptr;
};

// Keeps calls with their buffers, so that a small one allocates nothing. For one thread.
class SpareCalls {
 public:
  std::unique_ptr<SessionCall> Take();
  void GiveBack(std::unique_ptr<SessionCall> call);

 private:
  std::vector<std::unique_ptr<SessionCall>> calls_;
  size_t bytes_ = 0;
};

}  // namespace stele::hbase
