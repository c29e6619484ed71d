#include "cli/shell_interrupt.h"

#include <atomic>

namespace stele::cli {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<bool> interrupted = false;

extern "C" void OnInterrupt(int number) {
  if (!interrupted.exchange(true)) return;
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

Interrupts::Interrupts() {
  Clear();
  struct sigaction action = {};
  action.sa_handler = OnInterrupt;
  sigaction(SIGINT, &action, &previous_);
}

Interrupts::~Interrupts() { sigaction(SIGINT, &previous_, nullptr); }

bool Interrupts::raised() const { return interrupted.load(std::memory_order_relaxed); }

void Interrupts::Clear() { interrupted = false; }

}  // namespace stele::cli
