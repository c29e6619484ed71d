// The memory that the feed's threads fill with records. They share it, so that input which fits is
// never spilled, however it is dealt out. Whoever finds it full sorts and spills a share.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "bulk/memory_run.h"

namespace stele::bulk {

// Thread-safe, and outlives its slabs.
class SlabPool {
 public:
  using SpillSlabs = std::function<Status(std::vector<Slab>)>;

  SlabPool(uint64_t memory_bytes, size_t threads, SpillSlabs spill);

  // Takes the records of `slab`, and replaces it with one that `next` fits in.
  Status Exchange(Slab& slab, const records::Record& next);
  void HandIn(Slab slab);
  // All that is not spilled, in up to `parts` of about the same size.
  std::vector<std::vector<Slab>> TakeRest(size_t parts);

 private:
  // The oldest full slabs, of about that cost. REQUIRES: mutex_ held.
  std::vector<Slab> TakeFull(uint64_t bytes);

  const uint64_t memory_bytes_;
  const uint64_t run_bytes_;
  const size_t slab_bytes_;
  const SpillSlabs spill_;
  PageHeap heap_;

  std::mutex mutex_;
  std::condition_variable spilled_;
  std::deque<Slab> full_;
  uint64_t full_bytes_ = 0;
  uint64_t filling_bytes_ = 0;
  uint64_t spilling_bytes_ = 0;
  Status failure_;
};

}  // namespace stele::bulk
