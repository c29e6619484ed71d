// What a node and a router, which stands in for one, both make of a request and its answer.
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "model/write_request.h"
#include "stele/limits.h"

namespace stele {

// A retry that came after the tablet had forgotten the write would apply it again.
inline constexpr std::chrono::minutes kMaxWriteTimeout = kRetryWindow / 2;

// Whether the request did nothing, and may well succeed if it is sent again.
inline bool IsPassing(const Status& status) {
  return status.code() >= Code::kUnavailable && status.code() <= Code::kCancelled;
}

// Whether the caller is not allowed to make the request, so that no node would take it.
inline bool IsDenial(const Status& status) {
  return status.code() == Code::kUnauthenticated || status.code() == Code::kPermissionDenied;
}

// As IsPassing, for a request that an operator can cancel, which must then stay so.
inline bool IsResumable(const Status& status) {
  return IsPassing(status) && status.code() != Code::kCancelled;
}

// What to report when a request has failed, and an earlier sending of it went unanswered. That is
// kOutcomeUnknown, unless the request is at fault.
Status ErrorInDoubt(const Status& error);
// The same for the status of one row of a write, where a tablet's own verdict stands too.
Status RowErrorInDoubt(const Status& status);

// The size of its rows' keys and operations.
uint64_t WriteBytes(const WriteRequest& request);
// Checks all but the rows' own contents, and returns their size in bytes.
Result<uint64_t> CheckWrite(const WriteRequest& request);

// Sorts a scan's ranges, joins those that touch, and drops the empty ones. None becomes all.
void NormalizeRanges(std::vector<KeyRange>& ranges);

}  // namespace stele
