#pragma once

#include <memory>

#include "cluster/stay_slot.h"

namespace stele {

// Peer::hosted for a member: its current stay's tablets, for as long as the lease holds.
//
// The lease is checked when a call arrives. If the process then pauses and loses it, the answer is
// still one that was true during the call, and no write is acknowledged past the log's seal.
// `meters`, unless it is null, counts the calls that are refused before they reach the node.
std::unique_ptr<DataService> NewHostedData(const StaySlot& slot, metrics::Meters* meters);

}  // namespace stele
