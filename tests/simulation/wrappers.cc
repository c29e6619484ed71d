// The linker sends this program's calls to threads, locks, clocks and other sources of chance here.
// A simulated thread gets the scheduler's versions, and any other caller the real ones.
#include <pthread.h>

#include <array>
#include <bit>
#include <cerrno>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <random>
#include <thread>

#include "base/failure_points.h"
#include "simulation/scheduler.h"
#include "simulation/traps.h"
#include "simulation/wraps.h"

namespace stele::sim {
namespace {

constexpr uint64_t kSpuriousWakings = 200;  // One wait in this many.

using KeyDestructor = void (*)(void*);
std::array<KeyDestructor, PTHREAD_KEYS_MAX> key_destructors;

Lock& LockIn(pthread_mutex_t* mutex) { return *reinterpret_cast<Lock*>(mutex); }
WaitQueue& QueueIn(pthread_cond_t* condition) { return *reinterpret_cast<WaitQueue*>(condition); }

// Cut short, so that sums do not overflow.
Duration ToDuration(const timespec& time) {
  return std::chrono::seconds(std::min<int64_t>(time.tv_sec, 4'000'000'000)) +
         Duration(time.tv_nsec);
}

int WaitOn(pthread_cond_t* condition, pthread_mutex_t* mutex, Duration deadline) {
  Release(LockIn(mutex));
  const bool woken =
      Dice().OneIn(kSpuriousWakings) || Wait(QueueIn(condition), "a condition variable", deadline);
  SchedulingPoint();
  Acquire(LockIn(mutex));
  return woken ? 0 : ETIMEDOUT;
}

// Leaves `thread` not joinable.
Thread* TakeHandle(std::thread* thread) {
  auto* const handle = std::bit_cast<Thread*>(thread->native_handle());
  new (thread) std::thread;
  return handle;
}

}  // namespace

WRAPS("pthread_mutex_lock", int, Lock, pthread_mutex_t* mutex) {
  if (!InThread()) return RealLock(mutex);
  SchedulingPoint();
  Acquire(LockIn(mutex));
  return 0;
}

WRAPS("pthread_mutex_trylock", int, TryLock, pthread_mutex_t* mutex) {
  if (!InThread()) return RealTryLock(mutex);
  SchedulingPoint();
  return TryAcquire(LockIn(mutex)) ? 0 : EBUSY;
}

WRAPS("pthread_mutex_unlock", int, Unlock, pthread_mutex_t* mutex) {
  if (!InThread()) return RealUnlock(mutex);
  Release(LockIn(mutex));
  SchedulingPoint();
  return 0;
}

WRAPS("_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE", void, Wait,
      std::condition_variable* condition, std::unique_lock<std::mutex>& lock) {
  if (!InThread()) return RealWait(condition, lock);
  WaitOn(condition->native_handle(), lock.mutex()->native_handle(), kNever);
}

WRAPS("pthread_cond_clockwait", int, ClockWait, pthread_cond_t* condition, pthread_mutex_t* mutex,
      clockid_t clock, const timespec* until) {
  if (!InThread()) return RealClockWait(condition, mutex, clock, until);
  return WaitOn(condition, mutex, ToDuration(*until) - ThisProcess().steady_offset);
}

WRAPS("pthread_cond_timedwait", int, TimedWait, pthread_cond_t* condition, pthread_mutex_t* mutex,
      const timespec* until) {
  if (!InThread()) return RealTimedWait(condition, mutex, until);
  return WaitOn(condition, mutex, ToDuration(*until) - ThisProcess().wall_offset);
}

WRAPS("_ZNSt18condition_variable10notify_oneEv", void, NotifyOne,
      std::condition_variable* condition) {
  if (!InThread()) return RealNotifyOne(condition);
  WakeOne(QueueIn(condition->native_handle()));
}

WRAPS("_ZNSt18condition_variable10notify_allEv", void, NotifyAll,
      std::condition_variable* condition) {
  if (!InThread()) return RealNotifyAll(condition);
  WakeAll(QueueIn(condition->native_handle()));
}

WRAPS("_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE", void,
      Start, std::thread* thread, std::unique_ptr<std::thread::_State> body, void (*unused)()) {
  if (!InThread()) return RealStart(thread, std::move(body), unused);
  const auto run = [body = body.release()] {
    body->_M_run();
    delete body;
  };
  static_assert(sizeof(std::thread) == sizeof(Thread*));
  const Thread* const handle = Spawn(ThisProcess(), "thread", run, true);
  std::memcpy(static_cast<void*>(thread), static_cast<const void*>(&handle), sizeof(std::thread));
  SchedulingPoint();
}

WRAPS("_ZNSt6thread4joinEv", void, Join, std::thread* thread) {
  if (!InThread()) return RealJoin(thread);
  if (!thread->joinable()) FailWithThreads("a thread is joined twice");
  Join(std::bit_cast<Thread*>(thread->native_handle()));
  TakeHandle(thread);
}

WRAPS("_ZNSt6thread6detachEv", void, Detach, std::thread* thread) {
  if (!InThread()) return RealDetach(thread);
  Detach(TakeHandle(thread));
}

WRAPS("_ZNSt6thread20hardware_concurrencyEv", unsigned, Cores) {
  return InThread() ? 2 : RealCores();
}

WRAPS("pthread_self", pthread_t, Self) {
  return InThread() ? std::bit_cast<pthread_t>(ThisThread()) : RealSelf();
}

WRAPS("pthread_setname_np", int, SetName, pthread_t thread, const char* name) {
  if (!InThread()) return RealSetName(thread, name);
  NameThisThread(name);
  return 0;
}

WRAPS("pthread_key_create", int, CreateKey, pthread_key_t* key, KeyDestructor destructor) {
  const int error = RealCreateKey(key, destructor);
  if (error == 0) key_destructors.at(*key) = destructor;
  return error;
}

// PerThread sets a key only to have its destructor called.
WRAPS("pthread_setspecific", int, SetKey, pthread_key_t key, void* value) {
  if (!InThread()) return RealSetKey(key, value);
  AtThreadExit([key, value] { key_destructors.at(key)(value); });
  return 0;
}

WRAPS("nanosleep", int, Sleep, const timespec* duration, timespec* left) {
  if (!InThread()) return RealSleep(duration, left);
  Sleep(ToDuration(*duration));
  return 0;
}

WRAPS("sched_yield", int, Yield) {
  if (!InThread()) return RealYield();
  Yield();
  return 0;
}

WRAPS("_ZNSt6chrono3_V212steady_clock3nowEv", Instant, SteadyNow) {
  if (!InThread()) return RealSteadyNow();
  return Instant(ReadClock() + ThisProcess().steady_offset);
}

WRAPS("_ZNSt6chrono3_V212system_clock3nowEv", std::chrono::system_clock::time_point, WallNow) {
  if (!InThread()) return RealWallNow();
  const Duration offset = ThisProcess().wall_offset;
  return std::chrono::system_clock::time_point(ReadClock() + offset);
}

WRAPS("uuid_generate_random", void, NewUuid, unsigned char* uuid) {
  if (!InThread()) return RealNewUuid(uuid);
  const std::array bits = {Dice().Next(), Dice().Next()};
  std::memcpy(uuid, bits.data(), sizeof(bits));
}

WRAPS("_ZNSt13random_device9_M_getvalEv", unsigned, Entropy, std::random_device* device) {
  return InThread() ? static_cast<unsigned>(Dice().Next()) : RealEntropy(device);
}

// The block cache charges by it, and the real one depends on what was freed before.
WRAPS("malloc_usable_size", size_t, UsableSize, void* memory) {
  return InThread() ? 1024 : RealUsableSize(memory);
}

WRAPS("_ZN5stele13FailurePoints5ReachENS_12FailurePointE", Status, Reach, FailurePoints* failures,
      FailurePoint point) {
  return InThread() ? ReachFailurePoint(point) : RealReach(failures, point);
}

}  // namespace stele::sim
