// How the stored bytes of sorted runs are spread over their rows, in bounded memory.
//
// It takes a key at every so many bytes of each run, from a random start. That is far more exact
// than a random sample of the same size: in any range of rows, each run is off by under one key.
#pragma once

#include <cstdint>
#include <mutex>
#include <random>
#include <utility>
#include <vector>

#include "bulk/key_sample.h"
#include "bulk/memory_run.h"
#include "stele/schema.h"

namespace stele::bulk {

// Thread-safe.
class KeySketch {
 public:
  // Bytes count as `codec` would store them, with the indexes of the `indexed` families.
  KeySketch(uint64_t memory_bytes, Codec codec, std::vector<Family> indexed)
      : memory_bytes_(memory_bytes), codec_(codec), indexed_(std::move(indexed)) {}

  void Add(const MemoryRun& run);
  // Rising, and each row once.
  std::vector<KeySample::Key> Take();

 private:
  // Picks what lies at every `step` bytes.
  class Comb {
   public:
    Comb(uint64_t step, std::mt19937_64& random) : step_(step), passed_(random() % step) {}

    // The weight that the next thing is picked with, or 0.
    uint64_t Pass(uint64_t bytes) {
      passed_ += bytes;
      if (passed_ < step_) return 0;
      const uint64_t weight = passed_ - passed_ % step_;
      passed_ -= weight;
      return weight;
    }

   private:
    uint64_t step_;
    uint64_t passed_;  // Since the last tooth.
  };

  Comb CombFor(const MemoryRun& run);
  void Keep(std::string_view row, uint64_t weight);

  const uint64_t memory_bytes_;
  const Codec codec_;
  const std::vector<Family> indexed_;
  std::mutex mutex_;
  std::mt19937_64 random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): it need only be unbiased.
  uint64_t step_ = 1;
  std::vector<KeySample::Key> keys_;
  uint64_t held_bytes_ = 0;
};

}  // namespace stele::bulk
