#pragma once

#include "cluster/cluster_map.h"
#include "service/peer.h"

namespace stele {

// As Peer::Locate. It reads the catalog only before saying that a table does not exist.
Result<std::vector<Location>> LocateTablets(const ClusterMap& map, Catalog& catalog, TableId table,
                                            const std::optional<std::string>& row);

}  // namespace stele
