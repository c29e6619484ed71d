// A receipt lets a tablet answer a repeated write without applying it again. It is a cell in the
// hidden key space, logged and flushed with the write that it records, and it ages out after
// kRetryWindow. Both halves of a split keep all of them, and a merge keeps those of both, so the
// tablet that holds a row has every receipt that covers it.
//
//   row       := [u64 0, if a retry wrote it] | u64 client | u64 serial, big-endian
//   qualifier := u32: the first of the positions | [the first row that a delete of a range took]
//   value     := varint count | varint gap to each position in the batch that it covers | rest
//   rest      := outcome... , or for a delete of a range:  string start | string end
//   outcome   := varint position | u8 code | string message | u8 condition held | string cells
//
// A first sending may be held up and arrive after its own retry, so it has to look for receipts
// too, but only for a retry's. Those sort before all others: a file that has none is passed over
// unread.
//
// The fate of a transaction is a receipt too. Its row is the transaction's id and a zero byte, and
// its value a TxnFate.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "model/write_request.h"
#include "service/txn_request.h"
#include "tablet/version.h"

namespace stele {

// The row of the receipt that this sending leaves.
std::string ReceiptKey(const WriteRequest& request);
std::string FateKey(WriteToken txn);

struct Receipt {
  std::string qualifier;
  std::string value;

  // REQUIRES: `indexes` rise, and are not none.
  static Receipt OfRows(const WriteRequest& request, std::span<const uint32_t> indexes,
                        std::span<const RowOutcome> outcomes);
  // `deleted` are the pieces of `covered` that no earlier sending had. REQUIRES: there are some.
  static Receipt OfRange(const KeyRange& covered, std::span<const KeyRange> deleted);
  static Receipt OfFate(TxnFate fate) { return {{}, std::string(1, static_cast<char>(fate))}; }

  // Appends it to `out` as a run, which it returns.
  std::string_view Encode(Sequence sequence, int64_t now_nanos, Buffer& out) const;
};

// The values of the receipts that other sendings of the request have left.
Result<std::vector<std::string>> FindReceipts(const Snapshot& snapshot, const WriteRequest& request,
                                              bool may_block);

// kOpen if there is no receipt.
Result<TxnFate> FindFate(const Snapshot& snapshot, WriteToken txn, bool may_block);

// Removes from `indexes` the rows that the receipt covers, and appends their outcomes.
Status RedeemRows(std::string_view receipt, const WriteRequest& request, const TableLayout& layout,
                  std::vector<uint32_t>& indexes, std::vector<RowOutcome>& outcomes);
// Cuts what the receipt covers out of `ranges`.
Status RedeemRange(std::string_view receipt, std::vector<KeyRange>& ranges);

}  // namespace stele
