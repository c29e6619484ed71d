// A node's part of the answers of an Observatory.
#pragma once

#include <vector>

#include "node/memory_budget.h"
#include "node/routes.h"
#include "service/observatory.h"

namespace stele {

// Leaves what only a cluster has as it is by default.
Vitals VitalsOf(const RouteTable& routes, MemoryBudget& budget);
// Counts the memtables of the tablets that are open here, of which the catalog knows nothing.
void AddOwnTablets(const RouteTable& routes, Survey& survey);
std::vector<TabletUse> TakeOwnLoads(const RouteTable& routes, Duration interval);

}  // namespace stele
