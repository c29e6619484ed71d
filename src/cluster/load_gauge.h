// Turns the counts of a node's tablets into the rates that its heartbeat reports.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "cluster/node_record.h"
#include "node/routes.h"

namespace stele {

struct LoadReading {
  double rate = 0;
  std::vector<TabletHeat> hottest;  // The busiest first.
};

// For one thread.
class LoadGauge {
 public:
  // Requests fade from a rate with the time constant `memory`.
  LoadGauge(Duration memory, Instant now) : memory_(memory), read_at_(now) {}

  LoadReading Read(const RouteTable& routes, Instant now);

 private:
  // The time fades too, so a new tablet's rate is right from the start.
  struct Average {
    std::weak_ptr<Tablet> tablet;
    uint64_t count = 0;  // At the last reading.
    double requests = 0;
    double seconds = 0;
  };

  const Duration memory_;
  Instant read_at_;
  std::unordered_map<TabletId, Average> averages_;
};

}  // namespace stele
