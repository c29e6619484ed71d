// A copy of the catalog in memory, kept up by its feed. Every node has one, so any can say where a
// tablet is, and any can be master at once.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

#include "catalog/shared_catalog.h"
#include "cluster/cluster_state.h"
#include "cluster/loop.h"

namespace stele {

// Thread-safe.
class ClusterMap {
 public:
  using OnChange = std::function<void(const StateChange&)>;

  // `on_change` is called on the map's own thread, and must not wait.
  ClusterMap(const Runtime& runtime, SharedCatalog& catalog, Duration lease, OnChange on_change);

  // Starts following the catalog, unless it already is. For one thread.
  void Start();
  void Close() { loop_.Join(); }

  // Calls `look` with the state, which stands still meanwhile.
  template <typename Look>
  auto Read(const Look& look) const {
    const std::lock_guard lock(mutex_);
    return look(*state_);
  }
  // Returns whether `holds` came true in time. It is tried at each update, and on Poke.
  bool Await(Duration timeout, const std::function<bool(const ClusterState&)>& holds) const;
  void Poke();
  // kUnavailable if no update has come for a lease. Any live node causes several in that time.
  Status CheckFresh() const;

 private:
  Status Follow();
  StateChange Apply(CatalogUpdate update);

  const Runtime& runtime_;
  SharedCatalog& catalog_;
  const Duration lease_;
  const OnChange on_change_;
  std::unique_ptr<CatalogFeed> feed_;

  mutable std::mutex mutex_;
  mutable std::condition_variable updated_;
  std::unique_ptr<ClusterState> state_ = std::make_unique<ClusterState>();
  Status failure_;  // Of the feed, since the last update.
  Loop loop_;
};

}  // namespace stele
