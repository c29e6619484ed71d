#pragma once

#include <string_view>

#include "sharedstore/shared_store.h"

namespace stele {

inline constexpr const char* kMarkName = "cluster";

// Proves that the store honours put-if-absent, on which fencing rests, and marks it as this
// cluster's. kFailedPrecondition if it does not, or is another's. Any node may repeat it.
Status ClaimStore(SharedStore& store, std::string_view cluster_id);

}  // namespace stele
