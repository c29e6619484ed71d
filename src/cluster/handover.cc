#include "cluster/handover.h"

#include <algorithm>

#include "base/errors.h"
#include "catalog/batches.h"
#include "cellfile/preload.h"
#include "node/quiesce.h"

namespace stele {
namespace {

constexpr uint64_t kMaxWarmBytes = uint64_t{64} << 20;
constexpr int kMemoryPerWarmByte = 16;
// In leases.
constexpr int kWarmingTime = 1;
constexpr int kWarmingTimeout = 5;
constexpr int kWarmthKept = 5;

}  // namespace

Status Handover::CheckTarget(NodeId target) const {
  return seat_.map.Read([&](const ClusterState& state) -> Status {
    if (target == 0 || state.TakesTablets(target, seat_.Now())) return {};
    return Fail(Code::kConflict, "node {} takes no tablets", target);
  });
}

Status Handover::Move(TabletKey tablet, NodeId target, Instant deadline) {
  STELE_ASSIGN_OR_RETURN(const ClusterHost::Acquired acquired, host_.Acquire({tablet}, deadline));
  if (target == seat_.id) return {};
  STELE_RETURN_IF_ERROR(CheckTarget(target));
  if (const auto& open = acquired.routes.front().tablet; open != nullptr && target != 0) {
    STELE_RETURN_IF_ERROR(open->Flush());
    // It also shows that the target is there, and can read the store.
    const TabletOrder warm{TabletOrder::Kind::kWarm, target, tablet.table, tablet.id};
    const Status warmed = seat_.Order(warm, seat_.options.lease * kWarmingTimeout);
    // A target that has left meanwhile calls for another plan, and no warning.
    STELE_RETURN_IF_ERROR(CheckTarget(target));
    STELE_RETURN_IF_ERROR(warmed);
  }
  return Commit(acquired, target);
}

Status Handover::MoveIdle(const std::vector<TabletKey>& tablets, NodeId target, Instant deadline) {
  STELE_ASSIGN_OR_RETURN(const ClusterHost::Acquired acquired, host_.Acquire(tablets, deadline));
  return Commit(acquired, target);
}

Status Handover::Commit(const ClusterHost::Acquired& acquired, NodeId target) {
  STELE_RETURN_IF_ERROR(CheckTarget(target));
  std::vector<std::shared_ptr<Tablet>> open;
  for (const Route& route : acquired.routes) {
    if (route.tablet != nullptr) open.push_back(route.tablet);
  }
  STELE_RETURN_IF_ERROR(Quiesce(open));
  // The target takes writes as soon as the commit is made, so reads here end before it is sent.
  for (const std::shared_ptr<Tablet>& tablet : open) tablet->Retire();
  STELE_RETURN_IF_ERROR(seat_.runtime.failures.Reach(FailurePoint::kMoveStopped));

  std::vector<TabletRecord> records(acquired.routes.size());
  for (size_t i = 0; i < records.size(); ++i) {
    STELE_ASSIGN_OR_RETURN(records[i], LastRecord((*acquired.claim)[i].table, acquired.routes[i]));
    records[i].owner = target;
    records[i].placed_nanos = seat_.runtime.clock.WallNanos();
  }
  STELE_RETURN_IF_ERROR(CommitTablets(seat_.records, records, TabletChange::kPut));
  return seat_.runtime.failures.Reach(FailurePoint::kMoveCommitted);
}

Result<TabletRecord> Handover::LastRecord(TableId table, const Route& route) {
  if (route.tablet != nullptr) {
    STELE_ASSIGN_OR_RETURN(TabletRecord record, route.tablet->Record());
    record.log = record.log_from = 0;
    record.clock_nanos = route.tablet->version()->clock->Now();
    return record;
  }
  // One that cannot be opened goes as it is, with any log that it has not replayed.
  STELE_ASSIGN_OR_RETURN(std::optional<TabletRecord> record,
                         seat_.records.FindTablet(table, route.id));
  if (!record || record->owner != seat_.id) {
    return Fail(Code::kConflict, "tablet {} is not on node {}", route.id, seat_.id);
  }
  if (record->log == seat_.id) record->log = record->log_from = 0;
  return std::move(*record);
}

Status Handover::Warm(TabletKey tablet) {
  STELE_RETURN_IF_ERROR(seat_.lease.Check());
  const Duration lease = seat_.options.lease;
  const Instant deadline = seat_.Now() + lease * kWarmingTime;
  // The map may not show the flush yet.
  STELE_ASSIGN_OR_RETURN(std::optional<TabletRecord> record,
                         seat_.records.FindTablet(tablet.table, tablet.id));
  if (!record) return Fail(Code::kConflict, "tablet {} no longer exists", tablet.id);
  std::vector<FileRef>& refs = record->files;
  std::ranges::stable_sort(refs, std::greater(), &FileRef::last_sequence);

  uint64_t allowance =
      std::min(kMaxWarmBytes, seat_.options.engine.memory_bytes / kMemoryPerWarmByte);
  const auto go_on = [&](size_t bytes) {
    allowance -= std::min<uint64_t>(allowance, bytes);
    return allowance > 0 && seat_.Now() < deadline;
  };
  for (const FileRef& ref : refs) {
    STELE_ASSIGN_OR_RETURN(const auto file, files_.Open(ref.name, ref.file_bytes));
    // A compaction may have replaced it since. If it is damaged, it is no better off where it is.
    if (!file->damage().ok()) continue;
    if (!ref.is_hidden() && go_on(0)) {
      (void)Preload(*file, ref.rows, CachePolicy::kNormal, go_on);
    }
    const std::lock_guard lock(mutex_);
    warm_.emplace(deadline + lease * kWarmthKept, file);
  }
  return {};
}

void Handover::DropStaleWarmth() {
  const std::lock_guard lock(mutex_);
  warm_.erase(warm_.begin(), warm_.upper_bound(seat_.Now()));
}

}  // namespace stele
