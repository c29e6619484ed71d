// A stack to run on. Switching takes no system call, which makes it about a hundred times cheaper
// than handing over between real threads.
#pragma once

#include <ucontext.h>

#include <csetjmp>
#include <vector>

namespace stele::sim {

// Each has its own copy of the program's thread_local variables. Its stack is never freed.
class Fiber {
 public:
  // Stands for the code that is running now.
  Fiber();
  // Runs `entry`, which must not return, once it is switched to.
  explicit Fiber(void (*entry)());
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // Returns when some fiber switches back. REQUIRES: this one is running.
  void SwitchTo(Fiber& next);
  // Gives the running fiber the thread_local variables of a new thread.
  static void ResetThreadLocals();

 private:
  bool started_ = true;
  ucontext_t start_{};
  std::jmp_buf registers_{};
  std::vector<char> thread_locals_;
};

}  // namespace stele::sim
