// A transaction's id as its user holds it: enough for any client to ask for its fate.
//
//   text  := "txn1-" | the bytes below in hexadecimal
//   bytes := u64 client | varint serial | varint seconds | varint table | string row | u32 hash
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "service/txn_request.h"

namespace stele::txn {

struct DatedRef {
  TxnRef txn;
  uint64_t wall_seconds = 0;  // Of its first write.
};

std::string FormatId(const DatedRef& ref);
Result<DatedRef> ParseId(std::string_view text);

}  // namespace stele::txn
