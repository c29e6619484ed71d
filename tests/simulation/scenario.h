// One history: a cluster starts, works under faults, heals, is examined, and stops.
#pragma once

#include "simulation/plan.h"
#include "simulation/report.h"

namespace stele::sim {

Report RunHistory(const Plan& plan, Tracing tracing = Tracing::kOff);

}  // namespace stele::sim
