#pragma once

#include "log/log.h"
#include "node/host.h"
#include "node/memory_budget.h"

namespace stele {

// Opens every tablet and replays into it the writes that it had not flushed. Flushes only to stay
// within the budget, so a crash here leaves the same work, or less, for the next time.
Status Recover(const TabletEnvironment& environment, TabletHost& host, LogStore& logs,
               MemoryBudget& budget);

}  // namespace stele
