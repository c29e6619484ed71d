#pragma once

#include <cstddef>

#include "base/per_thread.h"

namespace stele::hbase {

// The thread's own message, on loan, so that filling it allocates nothing. It may hold anything at
// first. A thread borrows one of a kind at a time.
template <typename Message>
class Reused {
 public:
  explicit Reused(size_t bytes = 0) { Count(bytes); }
  Reused(const Reused&) = delete;
  Reused& operator=(const Reused&) = delete;
  ~Reused() {
    // Each field keeps the most memory that it has ever needed, so only the sum bounds the whole.
    if (kept_.bytes <= kRenewalBytes) return;
    Message().Swap(&kept_.message);
    kept_.bytes = 0;
  }

  // Says how much is put in it.
  void Count(size_t bytes) { kept_.bytes += bytes; }
  Message& operator*() const { return kept_.message; }
  Message* operator->() const { return &kept_.message; }

 private:
  static constexpr size_t kRenewalBytes = size_t{1} << 20;

  struct Kept {
    Message message;
    size_t bytes = 0;
  };

  Kept& kept_ = PerThread<Kept>();
};

}  // namespace stele::hbase
