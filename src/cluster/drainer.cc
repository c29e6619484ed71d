#include "cluster/drainer.h"

#include <algorithm>

#include "base/parallel.h"
#include "cluster/load_view.h"

namespace stele {
namespace {

constexpr size_t kMovesAtOnce = 4;
// Up to this many tablets are each warmed up. Of more, only the busy ones are.
constexpr size_t kWarmedTablets = 256;
constexpr size_t kIdleTabletsPerParcel = 120;

}  // namespace

void Drainer::Notice(const StateChange& change) {
  const auto is_own = [this](const auto& tablets) { return tablets.first == seat_.id; };
  if (change.nodes || std::ranges::any_of(change.tablets, is_own)) loop_.Wake();
}

void Drainer::Leave() {
  leaving_ = true;
  loop_.Wake();
}

// A node that is leaving waits until the master can see that, or its tablets would come back.
bool Drainer::IsDue() const {
  return seat_.map.Read([this](const ClusterState& state) {
    const NodeEntry* own = state.FindNode(seat_.id);
    return own != nullptr && state.owned.contains(seat_.id) &&
           (state.drained.contains(seat_.id) || (leaving_ && !own->record.ready));
  });
}

Status Drainer::Pass() {
  if (seat_.lease.ended() || !IsDue()) return {};
  STELE_RETURN_IF_ERROR(seat_.CatchUp());
  const std::vector<Parcel> parcels = Pack();
  return TryInParallel(parcels.size(), kMovesAtOnce, [&](size_t index) {
    if (!IsDue()) return Status();
    const Parcel& parcel = parcels[index];
    const Instant deadline = seat_.Now() + seat_.options.lease;
    const Status moved = parcel.idle
                             ? handover_.MoveIdle(parcel.tablets, parcel.target, deadline)
                             : handover_.Move(parcel.tablets.front(), parcel.target, deadline);
    // What has changed under it wakes the next pass.
    return moved.code() == Code::kConflict ? Status() : moved;
  });
}

std::vector<Drainer::Parcel> Drainer::Pack() const {
  LoadView view =
      seat_.map.Read([this](const ClusterState& state) { return LoadView(state, seat_.Now()); });
  std::map<size_t, NodeId> targets;  // By the tablet's index.
  for (size_t i = 0; i < view.tablets.size(); ++i) {
    TabletLoad& tablet = view.tablets[i];
    if (tablet.owner != seat_.id) continue;
    tablet.owner = targets[i] = 0;
    tablet.busy = tablet.compacting = false;
  }
  for (const Step& step : view.Plan(seat_.strategy, seat_.runtime.clock.WallNanos())) {
    const bool is_own = step.kind == Step::Kind::kPlace && targets.contains(step.tablet);
    if (is_own) targets[step.tablet] = step.node;
  }

  std::vector<Parcel> parcels;
  std::map<NodeId, size_t> filling;  // Each target's latest parcel of idle tablets.
  for (const auto& [index, target] : targets) {
    if (target == 0 && !leaving_) continue;
    const TabletLoad& tablet = view.tablets[index];
    const bool idle = targets.size() > kWarmedTablets && tablet.rate == 0;
    const auto open = filling.find(target);
    if (idle && open != filling.end() &&
        parcels[open->second].tablets.size() < kIdleTabletsPerParcel) {
      parcels[open->second].tablets.push_back({tablet.table, tablet.id});
      continue;
    }
    if (idle) filling[target] = parcels.size();
    parcels.push_back({{{tablet.table, tablet.id}}, target, idle});
  }
  return parcels;
}

}  // namespace stele
