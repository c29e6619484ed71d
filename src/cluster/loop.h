#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "base/runtime.h"

namespace stele {

// A thread that makes one pass after another. Thread-safe.
class Loop {
 public:
  // A run of failed passes gets a warning now and then, which starts with `failure`.
  Loop(const Runtime& runtime, std::string failure, std::function<Status()> pass)
      : runtime_(runtime), failure_(std::move(failure)), pass_(std::move(pass)) {}
  ~Loop() { Join(); }

  // Makes a pass at once, and then pauses for `period` after each, or for `retry` if it failed.
  void Start(Duration period, Duration retry);
  void Start(Duration period) { Start(period, period); }
  // Cuts short the pause that is in progress, or else the next.
  void Wake();
  // Stops, and waits for the pass in progress. REQUIRES: only its owner calls this, not a pass.
  void Join();

 private:
  void Run(Duration period, Duration retry);

  const Runtime& runtime_;
  const std::string failure_;
  const std::function<Status()> pass_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace stele
