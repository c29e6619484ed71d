// The steps of a transaction that write nothing, across a node's tablets.
#pragma once

#include "node/host.h"
#include "service/service.h"
#include "service/txn_request.h"

namespace stele {

// kRead, kStamp, kValidate, or kDecide as far as that only asks.
// REQUIRES: the request has been checked, and `reply` has an outcome for each item.
Status ReadTxnStep(TabletHost& host, MemtableMeter& meter, const CallContext& context,
                   const TxnRequest& request, TxnReply& reply);

}  // namespace stele
