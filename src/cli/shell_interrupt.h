// Ctrl-C.
#pragma once

#include <csignal>

namespace stele::cli {

// While one exists, SIGINT raises a flag and breaks off a blocking read or write. A second SIGINT
// before Clear ends the process, for the sake of a call that cannot be cancelled.
class Interrupts {
 public:
  Interrupts();
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  bool raised() const;
  void Clear();

 private:
  struct sigaction previous_ = {};
};

}  // namespace stele::cli
