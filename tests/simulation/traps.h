// What happens at the failure points of base/failure_points.h.
#pragma once

#include <string>
#include <vector>

#include "base/executor.h"
#include "base/failure_points.h"

namespace stele::sim {

// All but those of a local log and of imports.
std::vector<FailurePoint> ClusterFailurePoints();

// Whichever process is the `nth` to reach `point` runs `spring`. If there is none, it gets an
// error. The run counts this under TrapName(point, `kind`).
void SetTrap(FailurePoint point, uint64_t nth, std::string kind, Task spring);
void ClearTraps();
std::string TrapName(FailurePoint point, std::string_view kind);

Status ReachFailurePoint(FailurePoint point);
bool IsInduced(const Status& status);

}  // namespace stele::sim
