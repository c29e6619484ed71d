// Has tablets' owners carry out the master's steps, several at a time.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "cluster/load_view.h"
#include "cluster/seat.h"

namespace stele {

// What it knows is lost with the master, which costs at most a step that fails. Thread-safe.
class StepRunner {
 public:
  struct Mark {
    NodeId target = 0;
    bool compacting = false;
  };
  using Marks = std::map<TabletId, Mark>;

  // `on_done` is called once the map shows a step's result, and must not wait.
  StepRunner(Seat& seat, std::function<void()> on_done)
      : seat_(seat), on_done_(std::move(on_done)) {}

  Marks InProgress();
  // Shows those steps as the strategy expects them.
  static void Overlay(const Marks& marks, LoadView& view);
  // REQUIRES: it is not a kPlace.
  void Start(const Step& step, const LoadView& view);
  void Close() { tasks_.Close(); }

 private:
  struct Errand {
    Step::Kind kind = Step::Kind::kMove;
    TabletLoad tablet;
    TabletLoad next;  // For a merge.
    NodeId target = 0;
    std::string row;
  };

  Status Run(const Errand& errand);
  Status Move(const TabletLoad& tablet, NodeId target);
  // Returns when the map's entry for the tablet, or null, satisfies `done`, or else after a lease.
  Status Order(TabletOrder order, const TabletLoad& tablet,
               const std::function<bool(const ClusterState&, const TabletEntry*)>& done);

  Seat& seat_;
  const std::function<void()> on_done_;
  std::mutex mutex_;
  Marks marks_;
  TaskScope tasks_;
  ThreadPool threads_{"stele-step", 32};
};

}  // namespace stele
