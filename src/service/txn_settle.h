// What whoever meets another transaction's intent does about it.
#pragma once

#include "service/service.h"
#include "service/txn_request.h"

namespace stele {

// Asks the transaction's primary for its fate. If that is open and `if_open` is not, it is aborted
// for good with that fate.
//
// One whose primary's table is gone is aborted: a table is dropped only once the transactions that
// it committed have been applied everywhere.
Result<TxnFate> AskFate(DataService& data, const CallContext& context, const TxnRef& txn,
                        TxnFate if_open);

// The same, but an overdue blocker that is still open expires. Unless the answer is kOpen, its
// intents in the tablet of the locked row have then been applied or dropped.
Result<TxnFate> Settle(DataService& data, const CallContext& context, const Blocker& blocker,
                       TxnFate if_open);

// Applies or drops the transaction's intents on `rows`, passing over tables that are gone.
Status ResolveRows(DataService& data, const CallContext& context, const TxnRef& txn, TxnFate fate,
                   std::span<const RowName> rows);

}  // namespace stele
