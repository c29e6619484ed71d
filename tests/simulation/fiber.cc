#include "simulation/fiber.h"

#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <span>

#include "base/errors.h"

namespace stele::sim {
namespace {

constexpr size_t kStackBytes = size_t{512} << 10;
constexpr size_t kGuardBytes = size_t{64} << 10;

// Those of the program itself. Shared libraries never switch, so they can share theirs.
struct ThreadLocals {
  std::span<char> live;
  std::span<const char> initial;  // The rest start as zeros.
};

ThreadLocals FindThreadLocals() {
  ThreadLocals found;
  const auto visit = [](dl_phdr_info* program, size_t /*size*/, void* out) {
    for (const auto& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
      if (segment.p_type != PT_TLS) continue;
      *static_cast<ThreadLocals*>(out) = {
          {static_cast<char*>(program->dlpi_tls_data), segment.p_memsz},
          {reinterpret_cast<const char*>(program->dlpi_addr + segment.p_vaddr), segment.p_filesz}};
    }
    return 1;  // The program comes first.
  };
  dl_iterate_phdr(visit, &found);
  return found;
}

const ThreadLocals kThreadLocals = FindThreadLocals();

}  // namespace

Fiber::Fiber() : thread_locals_(kThreadLocals.live.size()) {}

Fiber::Fiber(void (*entry)()) : started_(false), thread_locals_(kThreadLocals.live.size()) {
  void* const memory = mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  STELE_CHECK(memory != MAP_FAILED && mprotect(memory, kGuardBytes, PROT_NONE) == 0);
  STELE_CHECK(getcontext(&start_) == 0);
  start_.uc_stack = {.ss_sp = static_cast<char*>(memory) + kGuardBytes, .ss_size = kStackBytes};
  makecontext(&start_, entry, 0);
}

// swapcontext would ask the kernel for the signal mask each time.
void Fiber::SwitchTo(Fiber& next) {
  std::ranges::copy(kThreadLocals.live, thread_locals_.begin());
  std::ranges::copy(next.thread_locals_, kThreadLocals.live.begin());
  if (_setjmp(registers_) != 0) return;
  if (next.started_) _longjmp(next.registers_, 1);
  next.started_ = true;
  setcontext(&next.start_);
}

void Fiber::ResetThreadLocals() {
  std::ranges::fill(kThreadLocals.live, 0);
  std::ranges::copy(kThreadLocals.initial, kThreadLocals.live.begin());
}

}  // namespace stele::sim
