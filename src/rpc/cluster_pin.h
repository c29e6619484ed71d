// An address may pass to a node of another cluster, where the same table id means another table.
#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "base/errors.h"
#include "service/peer.h"

namespace stele::rpc {

// Keeps connections to one cluster: that of `self` if there is one, else the first. Thread-safe.
class ClusterPin {
 public:
  void SetSelf(Peer& self) {
    const std::lock_guard lock(mutex_);
    self_ = &self;
  }

  // For the id in a server's hello. A server that names none passes.
  Status Check(std::string_view id) {
    const std::lock_guard lock(mutex_);
    if (id_.empty() && self_ != nullptr) {
      STELE_ASSIGN_OR_RETURN(id_, self_->ClusterId());
    }
    if (id_.empty()) id_ = id;
    if (id.empty() || id == id_) return {};
    return Fail(Code::kUnavailable, "it belongs to cluster {}, not {}", Quoted(id), Quoted(id_));
  }

 private:
  std::mutex mutex_;
  Peer* self_ = nullptr;
  std::string id_;
};

}  // namespace stele::rpc
