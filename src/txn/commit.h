#pragma once

#include "txn/workspace.h"

namespace stele::txn {

// Commits the buffered writes, and uses them up. After any error but kOutcomeUnknown the
// transaction can never commit. REQUIRES: it has written something.
Status CommitWrites(Workspace& work);

}  // namespace stele::txn
