// Where background work runs. Passed in, so that a test can run everything on one thread.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/clock.h"

namespace stele {

using Task = std::function<void()>;

// Thread-safe. Never runs a task inside Post.
class Executor {
 public:
  virtual ~Executor() = default;
  virtual void PostAfter(Duration delay, Task task) = 0;
  void Post(Task task) { PostAfter(Duration::zero(), std::move(task)); }
};

class ThreadPool final : public Executor {
 public:
  // Starts threads as work arrives, up to `max_threads`. `name` shows in profilers.
  ThreadPool(std::string name, size_t max_threads);
  // Runs the tasks that are due, and drops the delayed ones.
  ~ThreadPool() override;

  void PostAfter(Duration delay, Task task) override;

 private:
  // Releases the lock, and wakes or starts a thread for the tasks that have none.
  void CallForThread(std::unique_lock<std::mutex>& lock);
  void Sleep(std::unique_lock<std::mutex>& lock);
  void Work();

  const std::string name_;
  const size_t max_threads_;
  std::mutex mutex_;
  // Shared, since a task may have run, and its pool gone, before its poster has used this.
  const std::shared_ptr<std::condition_variable> wake_ =
      std::make_shared<std::condition_variable>();
  std::deque<Task> due_;
  std::multimap<Instant, Task> delayed_;
  std::vector<std::thread> threads_;
  std::vector<Instant> alarms_;  // When each idle thread will wake unasked.
  bool stopping_ = false;
};

// Runs tasks only when told to.
class ManualExecutor final : public Executor {
 public:
  explicit ManualExecutor(Clock& clock) : clock_(clock) {}

  void PostAfter(Duration delay, Task task) override;
  // Runs the earliest task that is due, and returns whether there was one.
  bool RunOne();
  void RunUntilIdle();

 private:
  Clock& clock_;
  std::mutex mutex_;
  std::multimap<Instant, Task> tasks_;
};

// Counts work that is under way, so that what it uses can wait for it before going. Thread-safe.
class UnderWay {
 public:
  // False once it is closed.
  bool Begin() {
    const std::lock_guard lock(mutex_);
    count_ += is_closed_ ? 0 : 1;
    return !is_closed_;
  }
  void End() {
    const std::lock_guard lock(mutex_);
    if (--count_ == 0) emptied_.notify_all();
  }
  // Waits for those that have begun.
  void Close() {
    std::unique_lock lock(mutex_);
    is_closed_ = true;
    emptied_.wait(lock, [this] { return count_ == 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable emptied_;
  size_t count_ = 0;
  bool is_closed_ = false;
};

// Lets an object post tasks that refer to it: once the scope is closed, none of them runs.
class TaskScope {
 public:
  TaskScope() = default;
  TaskScope(const TaskScope&) = delete;
  TaskScope& operator=(const TaskScope&) = delete;
  ~TaskScope() { Close(); }

  void Post(Executor& executor, Task task, Duration delay = Duration::zero());
  // Waits for the tasks that are running. REQUIRES: not called from one.
  void Close() { running_->Close(); }

 private:
  std::shared_ptr<UnderWay> running_ = std::make_shared<UnderWay>();
};

}  // namespace stele
