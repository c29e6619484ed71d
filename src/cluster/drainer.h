// Hands over all of a node's tablets, while it is drained or leaving.
#pragma once

#include <atomic>
#include <map>
#include <vector>

#include "cluster/handover.h"
#include "cluster/loop.h"

namespace stele {

// It chooses the targets itself, so it needs no master. Thread-safe. What it is given outlives it.
class Drainer {
 public:
  Drainer(Seat& seat, Handover& handover)
      : seat_(seat),
        handover_(handover),
        loop_(seat.runtime, "a tablet was not handed over", [this] { return Pass(); }) {}

  void Start() { loop_.Start(seat_.options.lease / 2, seat_.options.lease / 20); }
  void Close() { loop_.Join(); }
  void Notice(const StateChange& change);
  // From now on it drains, and lets go of the tablets that no node will take.
  void Leave();

 private:
  struct Parcel {
    std::vector<TabletKey> tablets;  // One, unless they are idle.
    NodeId target = 0;
    bool idle = false;
  };

  bool IsDue() const;
  Status Pass();
  std::vector<Parcel> Pack() const;

  Seat& seat_;
  Handover& handover_;
  std::atomic<bool> leaving_ = false;
  Loop loop_;
};

}  // namespace stele
