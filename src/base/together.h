#pragma once

#include <cstddef>
#include <functional>

#include "base/executor.h"
#include "stele/status.h"

namespace stele {

// Calls `task` with each number below `count`, on this thread and up to `width` - 1 of `helpers`,
// which may be null. It does whatever they have not begun, and so never waits for a busy executor.
// All the tasks run, and it returns the first one's failure.
Status RunTogether(Executor* helpers, size_t count, size_t width,
                   const std::function<Status(size_t)>& task);

}  // namespace stele
