#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace stele::bench {

// Measures what this process does from the meter's construction on.
class Meter {
 public:
  Meter() : start_(Read()) {}

  double Seconds() const;
  // A JSON object: `ops`, the wall time, the CPU time of all threads, and the TCP traffic.
  // `more` is further members, each with a comma before it.
  std::string Report(uint64_t ops, std::string_view more = {}) const;

 private:
  struct Reading {
    std::chrono::steady_clock::time_point time;
    double cpu_seconds = 0;
    uint64_t bytes_out = 0;
    uint64_t bytes_in = 0;
    uint64_t segments_out = 0;
    uint64_t segments_in = 0;
  };
  static Reading Read();

  Reading start_;
};

}  // namespace stele::bench
