#pragma once

#include <map>
#include <memory>

#include "log/log.h"
#include "node/memory_budget.h"
#include "tablet/tablet.h"

namespace stele {

using TabletsById = std::map<TabletId, std::shared_ptr<Tablet>>;

// Applies a log's records to those of `tablets` that they are for. Flushes only to stay within the
// budget, so a crash meanwhile leaves the same work, or less, for the next time. It refers to its
// arguments.
LogStore::Visitor NewReplayer(const Runtime& runtime, const TabletsById& tablets,
                              MemoryBudget& budget);

}  // namespace stele
