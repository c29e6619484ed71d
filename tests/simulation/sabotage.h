// Removes safeguards from outside, so that the product needs no switch that weakens it.
#pragma once

#include "simulation/world.h"

namespace stele::sim {

// Does what the plan says. Call it before any host starts.
void ApplySabotage(World& world);

}  // namespace stele::sim
