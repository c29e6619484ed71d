// A receipt lets a tablet answer a repeated write without applying it again. It is a cell in the
// hidden key space, logged and flushed with the write that it records, and it ages out after
// kRetryWindow. Both halves of a split keep all of them.
//
//   row       := u64 client | u64 serial, big-endian
//   qualifier := u32: the first of the indexes
//   value     := varint count | varint gap to each index of the request that it covers | outcome...
//   outcome   := varint index | u8 code | string message | u8 condition held | string cells
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "model/write_request.h"
#include "tablet/version.h"

namespace stele {

std::string ReceiptKey(WriteToken token);

// Appends the receipt to `out` as a run, which it returns. REQUIRES: `indexes` rise, and are not
// none.
std::string_view EncodeReceipt(std::span<const uint32_t> indexes,
                               std::span<const RowOutcome> outcomes, Sequence sequence,
                               int64_t now_nanos, Buffer& out);

// Removes from `indexes` the rows that an earlier sending has dealt with, and appends their
// outcomes.
Status RedeemReceipts(const Snapshot& snapshot, const WriteRequest& request, bool may_block,
                      std::vector<uint32_t>& indexes, std::vector<RowOutcome>& outcomes);

}  // namespace stele
