// An address may pass to a node of another cluster, where the same table id means another table.
#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "base/errors.h"

namespace stele::rpc {

// Keeps connections to one cluster: the one that is set, or else the first. Thread-safe.
class ClusterPin {
 public:
  void Set(std::string id) {
    const std::lock_guard lock(mutex_);
    id_ = std::move(id);
  }

  // For the id in a server's hello. A server that names none passes.
  Status Check(std::string_view id) {
    const std::lock_guard lock(mutex_);
    if (id_.empty()) id_ = id;
    if (id.empty() || id == id_) return {};
    return Fail(Code::kUnavailable, "it belongs to cluster {}, not {}", Quoted(id), Quoted(id_));
  }

 private:
  std::mutex mutex_;
  std::string id_;
};

}  // namespace stele::rpc
