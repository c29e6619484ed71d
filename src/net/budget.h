// The memory that all of a server's connections hold in requests and replies.
#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace stele::net {

// Thread-safe.
class Budget {
 public:
  explicit Budget(size_t limit_bytes) : limit_bytes_(limit_bytes) {}

  bool exhausted() const { return used_bytes_.load(std::memory_order_relaxed) > limit_bytes_; }

 private:
  friend class Lease;

  const size_t limit_bytes_;
  std::atomic<size_t> used_bytes_ = 0;
  std::atomic<bool> overdrawn_ = false;
};

// A share of a budget, given back when it is destroyed. For one thread at a time.
class Lease {
 public:
  explicit Lease(Budget& budget) : budget_(&budget) {}
  Lease(Lease&& other) noexcept
      : budget_(other.budget_),
        bytes_(std::exchange(other.bytes_, 0)),
        overdraws_(std::exchange(other.overdraws_, false)) {}
  Lease& operator=(Lease&&) = delete;
  ~Lease() { Resize(0); }

  // Accounts for memory that is already in use.
  void Resize(size_t bytes) {
    if (bytes == bytes_) return;
    budget_->used_bytes_ += bytes - std::exchange(bytes_, bytes);
    if (bytes == 0 && std::exchange(overdraws_, false)) budget_->overdrawn_ = false;
  }

  // Asks before using more. One lease at a time may pass the limit: otherwise a request bigger
  // than the budget could never arrive, and half-received ones could wait for each other for ever.
  bool TryGrow(size_t bytes) {
    if (bytes <= bytes_) return true;
    if (!overdraws_ && budget_->used_bytes_ + (bytes - bytes_) > budget_->limit_bytes_) {
      if (budget_->overdrawn_.exchange(true)) return false;
      overdraws_ = true;
    }
    Resize(bytes);
    return true;
  }

  // Gives back what it holds, and draws on `budget` from now on.
  void SwitchTo(Budget& budget) {
    Resize(0);
    budget_ = &budget;
  }

  // Moves all of this lease into the one returned.
  Lease Release() { return std::move(*this); }

 private:
  Budget* budget_;
  size_t bytes_ = 0;
  bool overdraws_ = false;
};

}  // namespace stele::net
