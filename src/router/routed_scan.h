#pragma once

#include <memory>

#include "router/routing.h"

namespace stele::router {

// A scan that reads each tablet from its owner, and goes on wherever the tablet has gone. A query
// reads several at once.
std::unique_ptr<RowStream> NewRoutedScan(Routing& routing, TableId table, ScanSpec spec,
                                         ScanMode mode);

}  // namespace stele::router
