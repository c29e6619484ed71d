#include "cluster/step_runner.h"

#include <utility>

#include "base/errors.h"

namespace stele {

StepRunner::Marks StepRunner::InProgress() {
  const std::lock_guard lock(mutex_);
  return marks_;
}

void StepRunner::Overlay(const Marks& marks, LoadView& view) {
  if (marks.empty()) return;
  std::map<NodeId, NodeLoad*> nodes;
  for (NodeLoad& node : view.nodes) nodes[node.id] = &node;
  for (TabletLoad& tablet : view.tablets) {
    const auto mark = marks.find(tablet.id);
    if (mark == marks.end() || tablet.owner == 0) continue;
    tablet.busy = true;
    tablet.compacting = tablet.compacting || mark->second.compacting;
    const auto target = nodes.find(mark->second.target);
    if (target == nodes.end()) continue;
    nodes.at(tablet.owner)->rate -= tablet.rate;
    target->second->rate += tablet.rate;
    tablet.owner = target->first;
  }
}

void StepRunner::Start(const Step& step, const LoadView& view) {
  Errand errand{.kind = step.kind, .tablet = view.tablets[step.tablet], .target = step.node};
  errand.row = std::exchange(errand.tablet.median, {});
  if (step.kind == Step::Kind::kMerge) errand.next = view.tablets[step.tablet + 1];

  const std::lock_guard lock(mutex_);
  marks_[errand.tablet.id] = {step.kind == Step::Kind::kMove ? step.node : 0,
                              step.kind == Step::Kind::kCompact};
  if (errand.next.id != 0) marks_[errand.next.id] = {errand.tablet.owner};
  tasks_.Post(threads_, [this, errand] {
    const Status status = Run(errand);
    if (status.code() == Code::kIoError || status.code() == Code::kCorruption) {
      seat_.runtime.warn(
          fmt::format("tablet {} was not rebalanced: {}", errand.tablet.id, status.message()));
    }
    // Or else the same step would be tried again at once.
    if (!status.ok()) seat_.lease.Pause(seat_.options.lease);
    std::unique_lock finishing(mutex_);
    marks_.erase(errand.tablet.id);
    marks_.erase(errand.next.id);
    finishing.unlock();
    on_done_();
  });
}

Status StepRunner::Run(const Errand& errand) {
  const TabletLoad& tablet = errand.tablet;
  const auto is_gone = [](const ClusterState&, const TabletEntry* now) { return now == nullptr; };
  if (errand.kind == Step::Kind::kMove) return Move(tablet, errand.target);
  if (errand.kind == Step::Kind::kSplit) {
    return Order({.kind = TabletOrder::Kind::kSplit, .row = errand.row}, tablet, is_gone);
  }
  if (errand.kind == Step::Kind::kMerge) {
    if (errand.next.owner != tablet.owner) STELE_RETURN_IF_ERROR(Move(errand.next, tablet.owner));
    return Order({.kind = TabletOrder::Kind::kMerge}, tablet, is_gone);
  }
  const auto has_begun = [&tablet](const ClusterState& state, const TabletEntry* now) {
    const NodeEntry* owner = state.FindNode(tablet.owner);
    return now == nullptr || now->major_nanos != tablet.major_nanos || owner == nullptr ||
           owner->record.compacting == tablet.id;
  };
  return Order({.kind = TabletOrder::Kind::kCompactSoon}, tablet, has_begun);
}

Status StepRunner::Move(const TabletLoad& tablet, NodeId target) {
  const auto has_arrived = [&tablet](const ClusterState&, const TabletEntry* now) {
    return now == nullptr || (now->owner != tablet.owner && now->IsOpenForWrites());
  };
  return Order({.kind = TabletOrder::Kind::kMove, .target = target}, tablet, has_arrived);
}

Status StepRunner::Order(TabletOrder order, const TabletLoad& tablet,
                         const std::function<bool(const ClusterState&, const TabletEntry*)>& done) {
  STELE_RETURN_IF_ERROR(seat_.lease.Check());
  order.node = tablet.owner;
  order.table = tablet.table;
  order.tablet = tablet.id;
  STELE_RETURN_IF_ERROR(seat_.Order(order, seat_.options.engine.timeout));
  seat_.Await(seat_.options.lease, [&](const ClusterState& state) {
    return done(state, state.FindTablet(tablet.table, tablet.id));
  });
  return {};
}

}  // namespace stele
