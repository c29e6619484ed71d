// Finds a member of etcd that serves.
#pragma once

#include "etcd/call.h"

namespace stele::etcd {

// Sends a small linearizable read to the preferred member and, if that fails or is slow, to all of
// them, again and again. Returns the connection of the first to answer, which is then preferred.
// Only a member in touch with a majority can answer, so this passes over one that is dead, frozen,
// cut off or far behind, and ends as soon as an election does. At `deadline` it is kUnavailable.
Result<std::shared_ptr<Connection>> Race(Members& members, Lane lane, std::string_view request,
                                         Instant deadline, pb::RangeResponse& reply);

}  // namespace stele::etcd
