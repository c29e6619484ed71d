// A node's part in the cluster's imports. It takes any call on any import, attaches the committed
// ones to its own tablets, and while it is master notes which are complete and which have lapsed.
#pragma once

#include <map>
#include <vector>

#include "cluster/cluster_host.h"
#include "master/import_desk.h"
#include "node/attach.h"

namespace stele {

// Thread-safe. What it is given outlives it.
class ClusterImports final : public ImportDesk {
 public:
  ClusterImports(Seat& seat, Store& store, const TabletEnvironment& environment, ClusterHost& host,
                 Arbiter& arbiter);

  void Start();
  void Close();
  // Never waits.
  void Notice(const StateChange& change);

  Status Await(ImportId import) override;

 private:
  Status AttachAll();
  Status Attach(const PendingImport& import, const std::vector<TabletKey>& tablets);
  Status AttachTogether(const PendingImport& import, const std::vector<TabletKey>& tablets);
  Status ForgetFinished();
  Status Oversee();

  Seat& seat_;
  const TabletEnvironment& environment_;
  ClusterHost& host_;
  Arbiter& arbiter_;
  std::map<ImportId, PendingImport> manifests_;  // Only `attaching_` uses it.
  Loop attaching_;
  Loop overseeing_;
};

}  // namespace stele
