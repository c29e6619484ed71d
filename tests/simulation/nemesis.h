// Causes the faults that a plan allows.
#pragma once

#include "simulation/world.h"

namespace stele::sim {

void BeginFaults(World& world);
void CauseRandomFault(World& world);
// Returns once every message that was held up has arrived, and every pause has ended.
void EndFaults(World& world);

}  // namespace stele::sim
