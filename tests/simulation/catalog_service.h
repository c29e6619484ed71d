// Stands for etcd.
#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "catalog/entry_map.h"
#include "catalog/shared_catalog.h"
#include "simulation/wire.h"

namespace stele::sim {

class CatalogService {
 public:
  // A transaction can have that many comparisons, and as many writes.
  explicit CatalogService(size_t most_operations) : most_operations_(most_operations) {}

  std::unique_ptr<SharedCatalog> Connect(const Endpoint& from);
  const EntryMap& entries() const { return entries_; }
  // As another cluster on the same etcd might.
  void ForgetAllHistory() { ForgetHistory(entries_.revision()); }

  Endpoint endpoint{.name = "catalog", .latency = 300us};
  // Told of each commit, and who sent it. A deleted key has revision 0.
  std::function<void(const std::string& sender, const std::vector<CatalogEntry>&)> on_commit;
  // What a transaction expects of keys with this prefix is ignored, unless it is empty.
  std::string unchecked_prefix;

 private:
  class Client;
  class Feed;

  Result<Revision> Apply(const std::string& sender, CatalogTransaction transaction);
  void ForgetHistory(Revision revision);

  const size_t most_operations_;
  EntryMap entries_;
  // What each commit after `forgotten_` changed.
  std::deque<std::vector<CatalogEntry>> history_;
  Revision forgotten_ = 0;
  WaitQueue followers_;
};

}  // namespace stele::sim
