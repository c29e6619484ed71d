// Runs a simulation in a process of its own, and tells what happened in it. That way a crash or a
// deadlock is one more result, and no run depends on what an earlier one has left behind.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace stele::sim {

using Counts = std::map<std::string, uint64_t, std::less<>>;

struct Report {
  std::string failure;  // Empty if it passed.
  uint64_t fingerprint = 0;
  Counts counts;
};

enum class Tracing : uint8_t {
  kOff,
  kPrinted,
  kDiscarded,  // All the work of tracing, to show that it changes nothing.
};

// REQUIRES: the program has one thread.
Report RunApart(const std::function<void()>& body, Tracing tracing = Tracing::kOff);

// The rest is for `body`.

[[noreturn]] void FailRun(std::string_view why);
void Count(std::string_view what, uint64_t times = 1);
// Two runs that go the same way pass the same numbers.
void Fingerprint(uint64_t number);

bool IsTracing();
void TraceLine(std::string_view line);
std::string Seconds(Duration duration);

}  // namespace stele::sim

// The arguments are evaluated only when tracing, so they must not lock, read a clock or roll dice.
#define SIM_TRACE(...) \
  (::stele::sim::IsTracing() ? ::stele::sim::TraceLine(fmt::format(__VA_ARGS__)) : void())
