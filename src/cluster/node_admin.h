// What an operator asks about nodes, and of them. The contracts are those of AdminService.
#pragma once

#include "cluster/seat.h"

namespace stele::node_admin {

// The node with that address or id, which must be able to take a tablet.
Result<NodeId> FindTarget(Seat& seat, std::string_view node);

// Fills in the nodes, the counts and the hot spots.
void Summarize(const ClusterState& state, Instant now, double busy_rate, ClusterInfo& cluster);
// Leaves the cluster's id unset.
Result<ClusterInfo> Describe(Seat& seat);
Status Drain(Seat& seat, std::string_view node, bool drained);

}  // namespace stele::node_admin
