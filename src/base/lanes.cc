#include "base/lanes.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

namespace stele {
namespace {

// The main thread's cores are never changed here, so they show what the operator allows.
cpu_set_t CoresLess(size_t reserved) {
  cpu_set_t cores{};
  sched_getaffinity(getpid(), sizeof cores, &cores);
  for (int core = CPU_SETSIZE - 1; reserved > 0 && CPU_COUNT(&cores) > 1; --core) {
    if (!CPU_ISSET(core, &cores)) continue;
    CPU_CLR(core, &cores);
    --reserved;
  }
  return cores;
}

cpu_set_t ExpressCores(size_t reserved, bool apart) {
  const cpu_set_t all = CoresLess(0);
  if (!apart) return all;
  const cpu_set_t bulk = CoresLess(reserved);
  cpu_set_t rest{};
  CPU_XOR(&rest, &all, &bulk);
  return CPU_COUNT(&rest) > 0 ? rest : all;
}

// Zero for a thread that has ended.
Duration TimeOn(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// It fails if the thread has ended or a sandbox forbids it, which costs nothing but latency.
void Confine(pid_t thread, const cpu_set_t& cores) {
  if (thread != getpid()) sched_setaffinity(thread, sizeof cores, &cores);
}

}  // namespace

void CoreReserve::Reserve(size_t cores, bool apart) {
  const std::lock_guard lock(mutex_);
  std::erase_if(express_, [](const auto& its) { return tgkill(getpid(), its.first, 0) != 0; });
  if (cores == 0 && reserved_ == 0) return;
  reserved_ = cores;
  apart_ = apart;
  const cpu_set_t express = ExpressCores(cores, apart);
  const cpu_set_t bulk = CoresLess(cores);
  std::error_code error;
  for (std::filesystem::directory_iterator task("/proc/self/task", error), end; task != end;
       task.increment(error)) {
    const auto thread = static_cast<pid_t>(std::strtol(task->path().filename().c_str(), {}, 10));
    Confine(thread, express_.contains(thread) ? express : bulk);
  }
}

void CoreReserve::Count(ExpressThread& thread) {
  const Duration time = std::max(TimeOn(thread.clock), thread.counted);
  express_time_ += time - std::exchange(thread.counted, time);
}

LaneTimes CoreReserve::TakeTimes() {
  const std::lock_guard lock(mutex_);
  for (auto& [id, thread] : express_) Count(thread);
  const Duration express = std::exchange(express_time_, {});
  const Duration total = TimeOn(CLOCK_PROCESS_CPUTIME_ID);
  return {express, total - std::exchange(counted_, total) - express};
}

void CoreReserve::StartInBulkLane() {
  const std::lock_guard lock(mutex_);
  if (reserved_ != 0) Confine(gettid(), CoresLess(reserved_));
}

void CoreReserve::Switch(CoreLane lane) {
  this_thread_lane.entered = lane;
  const pid_t id = gettid();
  const std::lock_guard lock(mutex_);
  if (lane == CoreLane::kExpress) {
    ExpressThread& thread = express_[id];
    pthread_getcpuclockid(pthread_self(), &thread.clock);
    thread.counted = TimeOn(thread.clock);
  } else if (auto left = express_.extract(id)) {
    Count(left.mapped());
  }
  if (reserved_ == 0) return;
  Confine(id, lane == CoreLane::kExpress ? ExpressCores(reserved_, apart_) : CoresLess(reserved_));
}

}  // namespace stele
