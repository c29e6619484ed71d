#pragma once

#include <memory>

#include "txn/workspace.h"

namespace stele::txn {

// A scan that shows the transaction's writes so far, and adds to its reads as it is consumed.
std::unique_ptr<Cursor> NewGuardedScan(std::shared_ptr<Workspace> work, TableId table,
                                       ScanSpec spec);

}  // namespace stele::txn
