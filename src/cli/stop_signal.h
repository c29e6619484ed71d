#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <string_view>

namespace stele::cli {

// Hears the first SIGINT or SIGTERM, and lets the second end the process, whatever it is doing.
// REQUIRES: the process has no other thread yet, since each must inherit the blocked signals.
class StopSignal {
 public:
  explicit StopSignal(std::function<void(std::string_view)> log);

  void Wait() const { heard_.wait(); }
  // Whether it has come.
  bool WaitFor(std::chrono::milliseconds limit) const {
    return heard_.wait_for(limit) == std::future_status::ready;
  }

 private:
  std::future<void> heard_;
};

}  // namespace stele::cli
