// The catalog as one node uses it. Each commit also expects and rewrites the node's fence, a key
// that its eviction deletes. That does two things:
//  - Nothing that an evicted node sends can commit, however long it was on its way.
//  - An unknown outcome can be settled for good. Rewriting the fence once more either succeeds, so
//    that the commit in doubt never can, or fails, and the fence then tells which came first.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <random>

#include "catalog/shared_catalog.h"
#include "cluster/lease.h"
#include "model/ids.h"

namespace stele {

// It waits out a few seconds' trouble, such as an election. If a commit is left in doubt, every
// later call first settles it, or fails. Once the lease has ended, all calls are kUnavailable.
class FencedCatalog final : public Catalog {
 public:
  // `fence` is the revision of the node's fence.
  FencedCatalog(Clock& clock, SharedCatalog& catalog, Lease& lease, NodeId node, Revision fence);

  Result<std::optional<CatalogEntry>> Get(const std::string& key) override;
  Result<std::vector<CatalogEntry>> List(const std::string& prefix) override;
  Result<Revision> Commit(const CatalogTransaction& transaction) override;
  bool Fits(const CatalogTransaction& transaction) const override {
    return catalog_.Fits(transaction);
  }
  Code failure_code() const override { return catalog_.failure_code(); }

  // After success, no commit that has returned can take effect any more, and latest() is no
  // earlier than any that did. Cheap unless one is in doubt.
  Status Settle();
  Revision latest() const { return fence_; }
  // How many commits with something in them have ended, other than by a conflict.
  uint64_t commits() const { return commits_; }

 private:
  // These require mutex_.
  Result<Revision> CommitLocked(const CatalogTransaction& transaction);
  Result<Revision> Send(CatalogTransaction transaction, unsigned attempt);
  // Returns whether the commit in doubt took effect.
  Result<bool> ResolveDoubt();
  // Returns its value.
  Result<std::string> ReadFence();
  // Pauses after a failure, and returns whether to try again.
  bool Persevere(unsigned attempt);

  Clock& clock_;
  SharedCatalog& catalog_;
  Lease& lease_;
  const std::string key_;
  std::atomic<Revision> fence_;
  std::atomic<uint64_t> commits_ = 0;
  std::atomic<uint64_t> in_doubt_ = 0;  // The serial of a commit.

  std::mutex mutex_;
  uint64_t serial_ = 0;
  std::optional<Instant> failing_since_;
  Instant last_failure_;
  std::minstd_rand random_;
};

}  // namespace stele
