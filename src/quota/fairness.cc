#include "quota/fairness.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace stele::quota {
namespace {

// "/acme" for "/acme/shop/orders". A table in the root is a tenant to itself.
std::string TenantOf(Atlas& atlas, TableId table) {
  const Result<std::string> path = atlas.PathOf(table, /*may_block=*/true);
  return path.ok() ? path->substr(0, path->find('/', 1)) : std::to_string(table);
}

uint32_t CostOf(uint64_t bytes) {
  return static_cast<uint32_t>(std::min(Fairness::kCallBytes + bytes, Fairness::kFloodBytes));
}

}  // namespace

std::unique_ptr<Fairness> Fairness::Start(Atlas& atlas, const LiveLimits& limits) {
  if (limits.process_bytes() == 0) return nullptr;
  auto fairness = std::make_unique<Fairness>(atlas, limits.Follow(LimitId::kReservedCores));
  fairness->rounds_ = std::make_unique<Repeater>("stele-lanes", kRound, [its = fairness.get()] {
    // Others wait for its lock, so it must not wait for a core.
    its->reserve_.Enter(CoreLane::kExpress);
    its->EndRound(its->reserve_.TakeTimes());
  });
  return fairness;
}

void Fairness::Charge(TableId table, uint64_t bytes) {
  // A flood soon stops writing here, so that its threads do not fight over the line.
  if (!TakesCharges(table)) return;
  Gauge& gauge = GaugeOf(table);
  gauge.table.store(table, std::memory_order_relaxed);
  const uint32_t cost = CostOf(bytes);
  if (gauge.bytes.fetch_add(cost) + cost >= kFloodBytes) gauge.bulk_rounds = kRoundsRemembered;
}

void Fairness::EndRound(LaneTimes spent) {
  std::vector<std::pair<Gauge*, uint64_t>> busy;
  uint64_t total = 0;
  for (Gauge& gauge : gauges_) {
    if (gauge.bulk_rounds != 0) --gauge.bulk_rounds;
    if (gauge.bytes == 0) continue;
    total += busy.emplace_back(&gauge, gauge.bytes.exchange(0)).second;
  }
  // A flood that is spread over many tables shows only in its tenant's sum.
  if (busy.size() > 1 && total >= kFloodBytes) {
    std::map<std::string, std::pair<std::vector<Gauge*>, uint64_t>> tenants;
    for (const auto& [gauge, bytes] : busy) {
      auto& [gauges, sum] = tenants[TenantOf(atlas_, gauge->table)];
      gauges.push_back(gauge);
      sum += bytes;
    }
    for (const auto& [name, tenant] : tenants) {
      if (tenant.second < kFloodBytes) continue;
      for (Gauge* gauge : tenant.first) gauge->bulk_rounds = kRoundsRemembered;
    }
  }

  reserved_rounds_ =
      was_read_.exchange(false) ? kRoundsRemembered : std::max(reserved_rounds_ - 1, 0);
  const uint64_t cores = reserved_rounds_ > 0 ? uint64_t{reserved_cores_} : 0;
  apart_rounds_ = spent.bulk >= kBusyTime ? kRoundsRemembered : std::max(apart_rounds_ - 1, 0);
  // Reads that need more than half of the reserve would queue for it.
  const bool fits = static_cast<uint64_t>(2 * spent.express / kRound) < cores;
  reserve_.Reserve(cores, apart_rounds_ > 0 && fits);
}

}  // namespace stele::quota
