#pragma once

#include <functional>
#include <string_view>

#include "base/clock.h"
#include "base/executor.h"
#include "base/failure_points.h"

namespace stele {

class LiveLimits;
class RunningRequests;
namespace metrics {
class Meters;
}

// What the engine takes from its surroundings. Each part outlives the engine.
struct Runtime {
  Clock& clock;
  Executor& log_executor;         // Log writes and syncs.
  Executor& background_executor;  // Flushes, compactions, splits and collection.
  FailurePoints& failures;
  // Told of trouble that no caller is waiting to hear of. Thread-safe.
  std::function<void(std::string_view)> warn = [](std::string_view /*message*/) {};
  // Lets a query search several tablets at once, and a query or compaction read several blocks. Its
  // own thread does whatever no helper has begun, and all of it if this is null.
  Executor* query_helpers = nullptr;
  metrics::Meters* meters = nullptr;  // If null, nothing is counted.
  // An engine or member makes these for its own parts. A server gives it the first, to share it.
  LiveLimits* limits = nullptr;
  RunningRequests* requests = nullptr;
};

}  // namespace stele
