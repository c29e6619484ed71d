#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

namespace stele::router {

// The calls that have outlasted their callers. Thread-safe.
class Running {
 public:
  class Call {
   public:
    virtual ~Call() = default;
    // Ends it, unless it has ended. Whichever way a call ends, it then removes itself.
    virtual void Abandon() = 0;
  };
  using Entry = std::list<std::shared_ptr<Call>>::iterator;

  // Ends the calls, and returns when they have been called back.
  ~Running() {
    std::unique_lock lock(mutex_);
    const auto calls = calls_;
    lock.unlock();
    for (const auto& call : calls) call->Abandon();
    lock.lock();
    emptied_.wait(lock, [this] { return calls_.empty(); });
  }

  Entry Add(std::shared_ptr<Call> call) {
    const std::lock_guard lock(mutex_);
    return calls_.insert(calls_.end(), std::move(call));
  }

  void Remove(Entry entry) {
    const std::lock_guard lock(mutex_);
    calls_.erase(entry);
    if (calls_.empty()) emptied_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable emptied_;
  std::list<std::shared_ptr<Call>> calls_;
};

}  // namespace stele::router
