#include "simulation/scheduler.h"

#include <map>
#include <queue>
#include <utility>

#include "base/errors.h"
#include "simulation/fiber.h"
#include "simulation/report.h"
#include "simulation/stack_trace.h"

namespace stele::sim {
namespace {

// Scheduling points in a row, with no moment at which every thread was waiting.
constexpr uint64_t kLivelockPoints = 3'000'000;

[[noreturn]] void RunThreads();

}  // namespace

// Once it has ended, it and its stack are used again.
struct Thread {
  Fiber fiber{RunThreads};
  uint64_t id = 0;
  std::string name;
  Process* process = nullptr;
  Task body;
  std::vector<Task> at_exit;
  bool joinable = false;
  bool begun = false;
  bool ended = false;
  WaitQueue joiners;

  const char* waits_for = nullptr;  // Null if it is ready.
  const Lock* wanted = nullptr;
  WaitQueue* queue = nullptr;
  Thread* next_in_queue = nullptr;
  uint64_t wakings = 0;  // Tells a timer that its wait is over.
  bool timed_out = false;
  unsigned yields = 0;  // Since it last waited.
};

namespace {

struct Timer {
  Duration when;
  uint64_t order;
  Thread* thread;
  uint64_t wakings;
  Task* event;  // Owned. Set if `thread` is not.

  bool operator<(const Timer& other) const {
    return when != other.when ? when > other.when : order > other.order;
  }
};

struct State {
  Random dice;
  Duration time_limit;
  Turbulence turbulence;
  Duration now{};
  Fiber outside;
  Fiber* on_stack = &outside;
  std::vector<Thread*> threads;
  std::vector<Thread*> spare;
  std::vector<Thread*> ready;
  std::priority_queue<Timer> timers;
  uint64_t serial = 0;
  uint64_t busy_points = 0;
  // While this is set, a thread that is switched to only notes its stack, and switches back.
  Fiber* inspector = nullptr;
  StackTrace inspected;
};

State* state = nullptr;
Thread* running = nullptr;

void SwitchTo(Fiber& next) {
  Fiber& own = *std::exchange(state->on_stack, &next);
  if (&own != &next) own.SwitchTo(next);
  if (state->inspector != nullptr && state->inspector != &own) {
    state->inspected = CaptureStack();
    SwitchTo(*state->inspector);
  }
}

void WakeAt(Thread* thread, Duration when) {
  state->timers.push({when, ++state->serial, thread, thread->wakings, nullptr});
}

void Wake(Thread* thread) {
  if (WaitQueue* const queue = std::exchange(thread->queue, nullptr)) {
    Thread** link = &queue->first;
    while (*link != thread) link = &(*link)->next_in_queue;
    *link = thread->next_in_queue;
  }
  ++thread->wakings;
  thread->waits_for = nullptr;
  state->ready.push_back(thread);
}

void FireTimer() {
  const Timer timer = state->timers.top();
  state->timers.pop();
  if (timer.event == nullptr && timer.thread->wakings != timer.wakings) return;
  if (timer.when > state->now) {
    if (timer.when > state->time_limit) FailWithThreads("stuck: virtual time has run out");
    state->now = timer.when;
    state->busy_points = 0;
  }
  if (timer.event != nullptr) {
    (*timer.event)();
    delete timer.event;
  } else {
    timer.thread->timed_out = true;
    Wake(timer.thread);
  }
}

Thread* ChooseThread() {
  std::vector<Thread*>& ready = state->ready;
  while (true) {
    while (!state->timers.empty() && (ready.empty() || state->timers.top().when <= state->now)) {
      FireTimer();
    }
    if (ready.empty()) FailWithThreads("deadlock: no thread can run");
    std::swap(state->dice.Among(ready), ready.back());
    Thread* const thread = ready.back();
    ready.pop_back();
    if (thread->process->dead) continue;
    if (thread->process->paused_until <= state->now) return thread;
    thread->waits_for = "the end of a pause";
    WakeAt(thread, thread->process->paused_until);
  }
}

// Returns when the caller is chosen again.
void RunOthers() {
  running = nullptr;
  running = ChooseThread();
  Fingerprint(running->id ^ (static_cast<uint64_t>(state->now.count()) << 16));
  SwitchTo(running->fiber);
}

void GiveWay() {
  state->ready.push_back(running);
  RunOthers();
}

void RunThreads() {
  while (true) {
    Thread* const self = running;
    self->begun = true;
    Fiber::ResetThreadLocals();
    self->body();
    self->body = nullptr;
    for (const Task& task : std::exchange(self->at_exit, {})) task();
    self->ended = true;
    --self->process->threads;
    WakeAll(self->joiners);
    if (!self->joinable) state->spare.push_back(self);
    RunOthers();
  }
}

std::string NameOf(const Thread& thread) {
  return fmt::format("{}/{}#{}", thread.process->name, thread.name, thread.id);
}

}  // namespace

void Simulate(uint64_t seed, Process& process, Duration time_limit, Task main) {
  STELE_CHECK(state == nullptr);
  state = new State{.dice = Random(seed), .time_limit = time_limit};
  Spawn(process, "main", [&main] {
    main();
    running = nullptr;
    SwitchTo(state->outside);
  });
  RunOthers();
}

bool InThread() { return running != nullptr; }
Process& ThisProcess() { return *running->process; }
Thread* ThisThread() { return running; }
Duration Now() { return state == nullptr ? Duration() : state->now; }
Random& Dice() { return state->dice; }
Turbulence& TheTurbulence() { return state->turbulence; }

Thread* Spawn(Process& process, std::string_view name, Task body, bool joinable) {
  if (state->spare.empty()) state->spare.push_back(state->threads.emplace_back(new Thread));
  Thread* const thread = state->spare.back();
  state->spare.pop_back();
  thread->id = ++state->serial;
  thread->name = name;
  thread->process = &process;
  ++process.threads;
  thread->body = std::move(body);
  thread->joinable = joinable;
  thread->begun = thread->ended = false;
  state->ready.push_back(thread);
  return thread;
}

void Join(Thread* thread) {
  while (!thread->ended) Wait(thread->joiners, "a thread to end");
  Detach(thread);
}

void Detach(Thread* thread) {
  thread->joinable = false;
  if (thread->ended) state->spare.push_back(thread);
}

void NameThisThread(std::string_view name) { running->name = name; }
void AtThreadExit(Task task) { running->at_exit.push_back(std::move(task)); }

void After(Duration delay, Task event) {
  state->timers.push({state->now + delay, ++state->serial, nullptr, 0, new Task(std::move(event))});
}

void SchedulingPoint() {
  if (++state->busy_points > kLivelockPoints) FailWithThreads("livelock: threads never wait");
  Process& process = *running->process;
  if (process.points_to_ambush != 0) {
    if (--process.points_to_ambush == 0) std::exchange(process.ambush, nullptr)();
  }
  Random& dice = state->dice;
  const Turbulence& turbulence = state->turbulence;
  // Delays that the scheduler adds must not hide a livelock.
  const uint64_t busy_points = state->busy_points;
  if (dice.OneIn(turbulence.stalls)) {
    const Duration stall = dice.Spread(10ms, turbulence.longest_stall);
    Count("thread stalls");
    SIM_TRACE("{} stalls for {}", running->name, Seconds(stall));
    Sleep(stall);
    state->busy_points = busy_points;
  } else if (dice.OneIn(turbulence.hiccups)) {
    Sleep(dice.Spread(1us, 1ms));
    state->busy_points = busy_points;
  } else if (dice.OneIn(turbulence.switches)) {
    GiveWay();
  }
}

Duration ReadClock() {
  const Duration reading = state->now += 20ns;
  SchedulingPoint();
  return reading;
}

void Sleep(Duration duration) {
  WaitQueue nobody;
  Wait(nobody, "time to pass", state->now + duration);
}

// The thread that a spinner waits for may be stalled for seconds.
void Yield() {
  const unsigned yields = running->yields;
  Sleep(1us * (1 << std::min(yields, 14U)));
  running->yields = yields + 1;
}

bool Wait(WaitQueue& queue, const char* what, Duration deadline) {
  if (++state->busy_points > kLivelockPoints) FailWithThreads("livelock: threads never wait");
  Thread* const self = running;
  self->waits_for = what;
  self->queue = &queue;
  self->next_in_queue = std::exchange(queue.first, self);
  self->timed_out = false;
  self->yields = 0;
  if (deadline != kNever) WakeAt(self, deadline);
  RunOthers();
  return !self->timed_out;
}

void WakeOne(WaitQueue& queue) {
  Thread* chosen = nullptr;
  uint64_t seen = 0;
  for (Thread* thread = queue.first; thread != nullptr; thread = thread->next_in_queue) {
    if (state->dice.OneIn(++seen)) chosen = thread;
  }
  if (chosen != nullptr) Wake(chosen);
}

void WakeAll(WaitQueue& queue) {
  while (queue.first != nullptr) Wake(queue.first);
}

bool TryAcquire(Lock& lock) {
  if (lock.holder != nullptr) return false;
  lock.holder = running;
  return true;
}

void Acquire(Lock& lock) {
  while (!TryAcquire(lock)) {
    running->wanted = &lock;
    Wait(lock.waiters, "a mutex");
    running->wanted = nullptr;
  }
}

void Release(Lock& lock) {
  if (lock.holder != running) FailWithThreads("a thread unlocks a mutex that it does not hold");
  lock.holder = nullptr;
  WakeAll(lock.waiters);
}

void Pause(Process& process, Duration duration) {
  process.paused_until = std::max(process.paused_until, state->now + duration);
  if (running != nullptr && running->process == &process) GiveWay();
}

void Kill(Process& process) {
  process.dead = true;
  if (running != nullptr && running->process == &process) GiveWay();
}

void FailWithThreads(std::string_view why) {
  const Thread* const culprit = std::exchange(running, nullptr);
  state->inspector = state->on_stack;
  std::map<StackTrace, std::string> alike;
  for (Thread* thread : state->threads) {
    if (!thread->begun || thread->ended || thread->process->dead) continue;
    state->inspected = CaptureStack();
    SwitchTo(thread->fiber);
    std::string doing = thread == culprit ? "is running" : "is ready";
    if (thread->waits_for != nullptr) doing = fmt::format("waits for {}", thread->waits_for);
    if (thread->wanted != nullptr && thread->wanted->holder != nullptr) {
      doing += fmt::format(" that {} holds", NameOf(*thread->wanted->holder));
    }
    alike[state->inspected] += fmt::format("{} {}\n", NameOf(*thread), doing);
  }
  std::vector<StackTrace> stacks;
  stacks.reserve(alike.size());
  for (const auto& [stack, threads] : alike) stacks.push_back(stack);
  const std::vector<std::string> frames = DescribeStacks(stacks);
  std::string text = fmt::format("{}\n", why);
  for (size_t i = 0; i < stacks.size(); ++i) text += alike[stacks[i]] + frames[i];
  FailRun(text);
}

}  // namespace stele::sim
