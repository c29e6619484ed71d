#pragma once

#include <cstdint>

#include "service/txn_request.h"

namespace stele {

inline bool MayWrite(const TxnRequest& request) {
  if (request.step == TxnStep::kDecide) return request.fate != TxnFate::kOpen;
  return request.step == TxnStep::kPrewrite || request.step >= TxnStep::kCommit;
}

// Checks all of a step but the contents of its mutations and spec, and returns its size in bytes.
Result<uint64_t> CheckTxnRequest(const TxnRequest& request);

}  // namespace stele
