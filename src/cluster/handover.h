// Giving tablets to another node, and getting ready to be given one.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "cluster/cluster_host.h"

namespace stele {

// Thread-safe. What it is given outlives it.
class Handover {
 public:
  Handover(Seat& seat, ClusterHost& host, FileSet& files)
      : seat_(seat), host_(host), files_(files) {}

  // Flushes the tablet and has `target` warm up while it is still served. It then stops only for a
  // small flush and a commit. With target 0, it is left for the master to place.
  Status Move(TabletKey tablet, NodeId target, Instant deadline);
  // The same in few commits and with no warming, for tablets that are not in use.
  Status MoveIdle(const std::vector<TabletKey>& tablets, NodeId target, Instant deadline);

  // Opens the tablet's files, and reads the newest of them into the caches. It must call no peer:
  // two nodes that move tablets to each other could then wait for ever.
  Status Warm(TabletKey tablet);
  // Lets go of the files that were warmed a while ago: their tablets have come by now, or will not.
  void DropStaleWarmth();

 private:
  Status CheckTarget(NodeId target) const;
  Status Commit(const ClusterHost::Acquired& acquired, NodeId target);
  Result<TabletRecord> LastRecord(TableId table, const Route& route);

  Seat& seat_;
  ClusterHost& host_;
  FileSet& files_;
  std::mutex mutex_;
  std::multimap<Instant, std::shared_ptr<const CellFile>> warm_;  // By when to let go.
};

}  // namespace stele
