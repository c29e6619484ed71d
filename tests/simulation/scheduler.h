// Runs simulated threads one at a time, in an order that follows from a seed, on virtual time.
// wrappers.cc sends the standard library's threads, locks, sleeps and clocks here.
//
// A program runs one simulation at most, and never cleans up after it: see RunApart. Nothing runs
// between two calls of a thread to this file, so the simulation's own state needs no locks.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/executor.h"
#include "simulation/random.h"

namespace stele::sim {

using namespace std::chrono_literals;

// Virtual time is the Duration since the simulation began.
inline constexpr Duration kNever = Duration::max();

struct Thread;

// Threads that pause and die together, and share clocks. Must last as long as the simulation.
struct Process {
  std::string name;
  // What its two clocks are ahead of virtual time.
  Duration steady_offset{};
  Duration wall_offset{};
  Duration paused_until{};
  size_t threads = 0;  // Those that have not ended.
  bool dead = false;   // Its threads never run again.
  // Run by the thread that reaches the last of that many scheduling points.
  uint64_t points_to_ambush = 0;
  Task ambush;
};

// All zeros when empty, so that it can live in the memory of a mutex or condition variable.
struct WaitQueue {
  Thread* first = nullptr;
};

struct Lock {
  Thread* holder = nullptr;
  WaitQueue waiters;
};

// What happens to a thread at a scheduling point. Each is "one time in", and 0 is never.
struct Turbulence {
  uint64_t switches = 4;   // Another thread that is ready runs.
  uint64_t hiccups = 100;  // It loses up to a millisecond.
  uint64_t stalls = 0;     // It loses up to `longest_stall`.
  Duration longest_stall = 1s;
};

// Returns when `main` has. Fails the run on a deadlock, a livelock, or at `time_limit`.
void Simulate(uint64_t seed, Process& process, Duration time_limit, Task main);

// Whether the caller is a simulated thread. Events are not.
bool InThread();
Process& ThisProcess();
Thread* ThisThread();
Duration Now();
Random& Dice();
Turbulence& TheTurbulence();

// A joinable thread must be joined or detached. The handle of any other is not to be used.
Thread* Spawn(Process& process, std::string_view name, Task body, bool joinable = false);
void Join(Thread* thread);
void Detach(Thread* thread);
void NameThisThread(std::string_view name);
void AtThreadExit(Task task);
// Runs an event, which belongs to no process and must not lock or wait.
void After(Duration delay, Task event);

// Here the caller may be overtaken, paused or killed.
void SchedulingPoint();
// Reading a clock takes a moment, so that no two readings are the same.
Duration ReadClock();
void Sleep(Duration duration);
void Yield();
// False at the deadline. `what` is for reports, and must last.
bool Wait(WaitQueue& queue, const char* what, Duration deadline = kNever);
void WakeOne(WaitQueue& queue);
void WakeAll(WaitQueue& queue);

bool TryAcquire(Lock& lock);
void Acquire(Lock& lock);
void Release(Lock& lock);

// If the caller is one of its threads, these stop the caller too.
void Pause(Process& process, Duration duration);
void Kill(Process& process);

// Fails the run, saying what each thread waits for, and where.
[[noreturn]] void FailWithThreads(std::string_view why);

}  // namespace stele::sim
