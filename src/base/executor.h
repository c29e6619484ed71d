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
  // Wakes or starts a thread for the tasks that have none. REQUIRES: mutex_ held.
  void CallForThread();
  void Work();

  const std::string name_;
  const size_t max_threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Task> due_;
  std::multimap<Instant, Task> delayed_;
  std::vector<std::thread> threads_;
  size_t idle_threads_ = 0;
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

// Lets an object post tasks that refer to it: once the scope is closed, none of them runs.
class TaskScope {
 public:
  TaskScope() = default;
  TaskScope(const TaskScope&) = delete;
  TaskScope& operator=(const TaskScope&) = delete;
  ~TaskScope() { Close(); }

  void Post(Executor& executor, Task task, Duration delay = Duration::zero());
  // Waits for the tasks that are running. REQUIRES: not called from one.
  void Close();

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable finished;
    size_t running = 0;
    bool closed = false;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace stele
