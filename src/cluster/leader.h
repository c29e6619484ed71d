// What a node does while it is master: evicts silent nodes, places tablets, and balances them.
//
// It keeps no state that matters. Each pass compares the map with what should be, and each change
// is a commit on condition that the map was right, so two masters at once do no harm.
#pragma once

#include <atomic>
#include <map>
#include <span>

#include "cluster/loop.h"
#include "cluster/step_runner.h"

namespace stele {

// Thread-safe. What it is given outlives it.
class Leader {
 public:
  explicit Leader(Seat& seat);

  void Start() { loop_.Start(seat_.options.lease / 40); }
  void Close();
  void Notice(const StateChange& change);

 private:
  Status Pass();
  Status EvictSilentNodes();
  Status Plan();
  void HideRecentCompactions(LoadView& view);
  Status Place(const LoadView& view, std::span<const Step> placements);

  Seat& seat_;
  std::atomic<bool> orphans_changed_ = true;
  std::atomic<bool> plan_soon_ = true;
  Instant plan_not_before_;
  Instant plan_by_;
  std::map<TabletId, Instant> compaction_ordered_at_;
  Loop loop_;
  StepRunner steps_;
};

}  // namespace stele
