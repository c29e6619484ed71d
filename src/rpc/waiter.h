#pragma once

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>

namespace stele::rpc {

// A thread that waits for its call. Unlike a condition variable, it is woken with no lock held, and
// takes none to learn that the call has ended. Many threads on one connection would otherwise sleep
// twice for each call.
//
// Each Wake is first promised, under the channel's lock and before End. The destructor waits for
// them all, so that none comes too late.
class Waiter {
 public:
  Waiter() { sem_init(&semaphore_, 0, 0); }
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter() {
    while (wakes_taken_ < wakes_promised_) Sleep();
    sem_destroy(&semaphore_);
  }

  void PromiseWake() { ++wakes_promised_; }
  void Wake() { sem_post(&semaphore_); }
  void Sleep() {
    TEMP_FAILURE_RETRY(sem_wait(&semaphore_));
    ++wakes_taken_;
  }

  void End() { ended_.store(true, std::memory_order_release); }
  bool ended() const { return ended_.load(std::memory_order_acquire); }

 private:
  sem_t semaphore_{};
  size_t wakes_promised_ = 0;
  size_t wakes_taken_ = 0;
  std::atomic<bool> ended_ = false;
};

}  // namespace stele::rpc
