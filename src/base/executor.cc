#include "base/executor.h"

#include <pthread.h>

#include "base/lanes.h"

namespace stele {

ThreadPool::ThreadPool(std::string name, size_t max_threads)
    : name_(std::move(name)), max_threads_(max_threads) {}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::PostAfter(Duration delay, Task task) {
  const std::lock_guard lock(mutex_);
  if (delay > Duration::zero()) {
    delayed_.emplace(std::chrono::steady_clock::now() + delay, std::move(task));
  } else {
    due_.push_back(std::move(task));
  }
  CallForThread();
}

void ThreadPool::CallForThread() {
  const size_t wanted = due_.size() + (delayed_.empty() ? 0 : 1);
  if (wanted == 0) return;
  if (wanted > idle_threads_ && threads_.size() < max_threads_ && !stopping_) {
    threads_.emplace_back([this] { Work(); });
  }
  wake_.notify_one();
}

void ThreadPool::Work() {
  pthread_setname_np(pthread_self(), name_.substr(0, 15).c_str());
  CoreReserve::StartInBulkLane();
  std::unique_lock lock(mutex_);
  while (true) {
    while (!stopping_ && !delayed_.empty() &&
           delayed_.begin()->first <= std::chrono::steady_clock::now()) {
      due_.push_back(std::move(delayed_.extract(delayed_.begin()).mapped()));
    }
    if (!due_.empty()) {
      Task task = std::move(due_.front());
      due_.pop_front();
      // This may be the thread that was watching the timers, and the task may wait.
      CallForThread();
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
      continue;
    }
    if (stopping_) return;
    ++idle_threads_;
    if (delayed_.empty()) {
      wake_.wait(lock);
    } else {
      const Instant next = delayed_.begin()->first;
      wake_.wait_until(lock, next);
    }
    --idle_threads_;
  }
}

void ManualExecutor::PostAfter(Duration delay, Task task) {
  const std::lock_guard lock(mutex_);
  tasks_.emplace(clock_.Now() + delay, std::move(task));
}

bool ManualExecutor::RunOne() {
  std::unique_lock lock(mutex_);
  if (tasks_.empty() || tasks_.begin()->first > clock_.Now()) return false;
  const Task task = std::move(tasks_.extract(tasks_.begin()).mapped());
  lock.unlock();
  task();
  return true;
}

void ManualExecutor::RunUntilIdle() {
  while (RunOne()) {
  }
}

void TaskScope::Post(Executor& executor, Task task, Duration delay) {
  executor.PostAfter(delay, [running = running_, task = std::move(task)]() mutable {
    if (!running->Begin()) return;
    task();
    task = nullptr;
    running->End();
  });
}

}  // namespace stele
