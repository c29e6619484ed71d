#pragma once

#include <list>
#include <string>
#include <vector>

#include "balance/strategy.h"
#include "cluster/cluster_state.h"

namespace stele {

// The cluster as a strategy sees it, copied out of the map.
struct LoadView {
  LoadView(const ClusterState& state, Instant now);

  std::vector<Step> Plan(const Strategy& strategy, int64_t now_nanos) const {
    return strategy.Plan({now_nanos, nodes, tablets});
  }

  std::vector<NodeLoad> nodes;
  std::vector<TabletLoad> tablets;
  std::list<std::string> medians;  // The tablets point into these.
};

}  // namespace stele
