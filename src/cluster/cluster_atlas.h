#pragma once

#include <memory>

#include "cluster/stay_slot.h"
#include "service/atlas.h"

namespace stele {

// Answers from a member's copy of the catalog. The arguments outlive it.
std::unique_ptr<Atlas> NewClusterAtlas(const StaySlot& slot, const ClusterMap& map, Peer& self);

}  // namespace stele
