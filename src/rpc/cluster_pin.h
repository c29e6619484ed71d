// An address may pass to a server of another database, where the same table id means another table.
#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "base/errors.h"

namespace stele::rpc {

// Keeps connections to one cluster, or one single server's database: the one that is set, or else
// the first that is named. Thread-safe.
class ClusterPin {
 public:
  void Set(std::string id) {
    const std::lock_guard lock(mutex_);
    id_ = std::move(id);
  }

  // For the id in a server's hello. A node names none until it has joined, and may join any.
  Status Check(std::string_view id) {
    const std::lock_guard lock(mutex_);
    if (id_.empty()) id_ = id;
    if (id == id_) return {};
    if (id.empty()) return Fail(Code::kUnavailable, "it has not joined a cluster yet");
    return Fail(Code::kFailedPrecondition, "it serves database {}, not {}", Quoted(id),
                Quoted(id_));
  }

 private:
  std::mutex mutex_;
  std::string id_;
};

}  // namespace stele::rpc
