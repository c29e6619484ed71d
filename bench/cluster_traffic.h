#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "dataset.h"
#include "stele/stele.h"

namespace stele::bench {

inline constexpr std::string_view kFamily = "f";
inline constexpr std::string_view kCounterFamily = "n";

// Makes `mutation` write the whole of a row of `data`.
const Mutation& FillMutation(const Dataset& data, uint32_t row, Mutation& mutation);

// Threads that each make one synced call at a time, on rows chosen uniformly, and time each.
class Traffic {
 public:
  struct Plan {
    // get (of a loaded row), put (of a row), mixed (the two by turns), batch (of 100 rows), or
    // increment (of one counter).
    std::string kind;
    uint32_t threads = 1;
    double calls_per_second = 0;  // Of all threads together. 0: as many as they can.
    uint32_t rows = 1;            // Only the table's first so many are used.
  };

  // `data` outlives it.
  Traffic(Table table, const Dataset& data, Plan plan);
  ~Traffic() { Join(); }

  // Waits for the calls under way, and returns a JSON object. Throws after a wrong answer.
  std::string Stop();

 private:
  using Clock = std::chrono::steady_clock;

  struct Lane {
    std::thread thread;
    std::vector<float> millis;  // Of each call.
    uint64_t failures = 0;
    uint64_t wrong_answers = 0;
  };

  void Drive(uint32_t index);
  Status Call(Lane& lane, std::mt19937_64& random, std::vector<Mutation>& batch);
  void Join();

  const Table table_;
  const Dataset& data_;
  const Plan plan_;
  const int64_t counter_before_;
  const Clock::time_point start_ = Clock::now();
  std::atomic<bool> stopping_ = false;
  std::vector<Lane> lanes_;
};

}  // namespace stele::bench
