// Whether rows have been written since a transaction read them. It goes by sequence, never by
// value.
#pragma once

#include "service/txn_request.h"
#include "tablet/version.h"

namespace stele {

Stamp StampOf(const Snapshot& snapshot);

// Whether the tablet's part of the item's row or range has a write later than `stamp`, visible in
// the snapshot or not. Also true where the tablet can no longer tell.
Result<bool> HasChanged(const Snapshot& snapshot, const TxnItem& item, const Stamp& stamp,
                        bool may_block);

// The rows of an item.
KeyRange RowsOf(const TxnItem& item);

// The kConflict for an item that has changed, and that for one that another transaction has locked.
TxnOutcome Changed(const TxnItem& item);
TxnOutcome Blocked(Blocker blocker);

}  // namespace stele
