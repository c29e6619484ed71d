#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace stele::hbasethrift {

// Bounds the memory of requests that grow as they arrive. One at a time may overdraw it, so they
// cannot all be left waiting for each other. Thread-safe.
class Budget {
 public:
  // What one connection has taken. For one thread at a time.
  class Share {
   public:
    explicit Share(Budget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { Release(); }

    // May wait for others to release theirs.
    void Take(size_t bytes) {
      std::unique_lock lock(budget_.mutex_);
      const auto fits = [&] { return budget_.used_bytes_ + bytes <= budget_.limit_bytes_; };
      budget_.released_.wait(
          lock, [&] { return fits() || budget_.debtor_ == nullptr || budget_.debtor_ == this; });
      if (!fits()) budget_.debtor_ = this;
      budget_.used_bytes_ += bytes;
      bytes_ += bytes;
    }

    void Release() {
      if (bytes_ == 0) return;
      const std::lock_guard lock(budget_.mutex_);
      budget_.used_bytes_ -= bytes_;
      bytes_ = 0;
      if (budget_.debtor_ == this) budget_.debtor_ = nullptr;
      budget_.released_.notify_all();
    }

   private:
    Budget& budget_;
    size_t bytes_ = 0;
  };

  explicit Budget(size_t limit_bytes) : limit_bytes_(limit_bytes) {}

 private:
  const size_t limit_bytes_;
  std::mutex mutex_;
  std::condition_variable released_;
  size_t used_bytes_ = 0;
  const Share* debtor_ = nullptr;
};

}  // namespace stele::hbasethrift
