#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <utility>

namespace stele {

// Bounds the asynchronous calls in progress, and waits for them when destroyed. Thread-safe.
class Backlog {
 public:
  ~Backlog() { AwaitEmpty(); }

  void AwaitEmpty() {
    std::unique_lock lock(mutex_);
    shrunk_.wait(lock, [this] { return bytes_ == 0; });
  }

  // Waits for room, and returns `done` wrapped so that calling it gives the room back.
  template <typename Callback>
  Callback Admit(size_t request_bytes, Callback done) {
    const size_t cost = request_bytes + kBytesPerCall;
    std::unique_lock lock(mutex_);
    shrunk_.wait(lock, [this] { return bytes_ < kMaxBytes; });
    bytes_ += cost;
    return [this, cost, done = std::move(done)](auto outcome) {
      done(std::move(outcome));
      const std::lock_guard relock(mutex_);
      bytes_ -= cost;
      shrunk_.notify_all();
    };
  }

 private:
  static constexpr size_t kMaxBytes = size_t{16} << 20;
  static constexpr size_t kBytesPerCall = 1024;

  std::mutex mutex_;
  std::condition_variable shrunk_;
  size_t bytes_ = 0;
};

}  // namespace stele
