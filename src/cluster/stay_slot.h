#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "base/errors.h"
#include "cluster/stay.h"

namespace stele {

// A member's current stay, or why it has none. Thread-safe.
class StaySlot {
 public:
  Result<std::shared_ptr<Stay>> Get() const {
    const std::lock_guard lock(mutex_);
    if (stay_ == nullptr) return absence_;
    return stay_;
  }

  // Only while its lease holds. Finding the catalog out of reach takes seconds, which the caller
  // may not have.
  Result<std::shared_ptr<Stay>> Leased() const {
    STELE_ASSIGN_OR_RETURN(std::shared_ptr<Stay> stay, Get());
    STELE_RETURN_IF_ERROR(stay->seat().lease.Check());
    return stay;
  }

  void Set(std::shared_ptr<Stay> stay) {
    const std::lock_guard lock(mutex_);
    stay_ = std::move(stay);
  }

  // Returns the stay that it had, if any. `reason` says why there is none.
  std::shared_ptr<Stay> Clear(std::string_view reason) {
    const std::lock_guard lock(mutex_);
    absence_ = {Code::kUnavailable, std::string(reason)};
    return std::exchange(stay_, nullptr);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<Stay> stay_;
  Status absence_{Code::kUnavailable, "this node has not joined its cluster yet"};
};

}  // namespace stele
