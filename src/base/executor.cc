#include "base/executor.h"

#include <pthread.h>

#include <algorithm>
#include <system_error>

#include "base/lanes.h"

namespace stele {

ThreadPool::ThreadPool(std::string name, size_t max_threads)
    : name_(std::move(name)), max_threads_(max_threads) {}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_->notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::PostAfter(Duration delay, Task task) {
  std::unique_lock lock(mutex_);
  if (delay > Duration::zero()) {
    delayed_.emplace(std::chrono::steady_clock::now() + delay, std::move(task));
  } else {
    due_.push_back(std::move(task));
  }
  CallForThread(lock);
}

// A thread that is woken under the lock often takes its waker's core, only to wait for that lock.
void ThreadPool::CallForThread(std::unique_lock<std::mutex>& lock) {
  if (due_.size() + (delayed_.empty() ? 0 : 1) > alarms_.size() && threads_.size() < max_threads_ &&
      !stopping_) {
    try {
      threads_.emplace_back([this] { Work(); });
    } catch (const std::system_error&) {
      if (threads_.empty()) throw;  // Otherwise the task waits its turn.
    }
  }
  const auto is_in_time = [this](Instant alarm) { return alarm <= delayed_.begin()->first; };
  const bool is_needed =
      !due_.empty() || (!delayed_.empty() && std::ranges::none_of(alarms_, is_in_time));
  const auto wake = is_needed && !alarms_.empty() ? wake_ : nullptr;
  lock.unlock();
  if (wake != nullptr) wake->notify_one();
}

void ThreadPool::Sleep(std::unique_lock<std::mutex>& lock) {
  const Instant alarm = delayed_.empty() ? Instant::max() : delayed_.begin()->first;
  alarms_.push_back(alarm);
  if (delayed_.empty()) {
    wake_->wait(lock);
  } else {
    wake_->wait_until(lock, alarm);
  }
  alarms_.erase(std::ranges::find(alarms_, alarm));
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
      CallForThread(lock);
      task();
      task = nullptr;
      lock.lock();
      continue;
    }
    if (stopping_) return;
    Sleep(lock);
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
