// The steps of a transaction that write, in one tablet. Each is at most one log record.
#pragma once

#include <optional>
#include <span>

#include "tablet/tablet.h"

namespace stele {

// A tablet's share of a request that has been checked.
struct TxnShare {
  const TxnRequest& request;
  std::span<const uint32_t> indexes;  // Of items, in the order of their rows.
  bool may_block = true;
  TxnReply& reply;  // Has an outcome for each item, and takes the fate.
};

// The reply holds only once the ticket has been waited for. Returns nothing if the tablet takes
// no writes: it is then unchanged, but the reply may not be.
// REQUIRES: the step is kPrewrite, or kCommit or later.
Result<std::optional<WriteTicket>> WriteTxnStep(Tablet& tablet, const TxnShare& share);

// What a commit or prewrite gets after its transaction has met that fate.
Status RefusalFor(TxnFate fate);

}  // namespace stele
