#include "bulk/slab_pool.h"

#include <algorithm>

#include "base/errors.h"

namespace stele::bulk {
namespace {

constexpr uint64_t kMaxSlabBytes = uint64_t{256} << 10;

}  // namespace

SlabPool::SlabPool(uint64_t memory_bytes, size_t threads, SpillSlabs spill)
    : memory_bytes_(memory_bytes),
      run_bytes_(memory_bytes / threads + 1),
      slab_bytes_(std::min(run_bytes_ / 16, kMaxSlabBytes)),
      spill_(std::move(spill)),
      heap_(memory_bytes) {}

Status SlabPool::Exchange(Slab& slab, const records::Record& next) {
  HandIn(std::exchange(slab, {}));
  // A big record gets a slab of its own size, since a second might leave half of one empty.
  const size_t needed = MaxHeldBytes(next);
  const size_t bytes = PageHeap::RoundUp(needed > slab_bytes_ / 4 ? needed : slab_bytes_);
  std::unique_lock lock(mutex_);
  while (failure_.ok() && full_bytes_ + spilling_bytes_ > 0 &&
         full_bytes_ + spilling_bytes_ + filling_bytes_ + bytes > memory_bytes_) {
    if (spilling_bytes_ > 0 && full_bytes_ < run_bytes_ / 2) {
      spilled_.wait(lock);
      continue;
    }
    const uint64_t before = full_bytes_;
    std::vector<Slab> slabs = TakeFull(run_bytes_);
    const uint64_t taken = before - full_bytes_;
    spilling_bytes_ += taken;
    lock.unlock();
    const Status status = spill_(std::move(slabs));
    lock.lock();
    spilling_bytes_ -= taken;
    if (failure_.ok()) failure_ = status;
    spilled_.notify_all();
  }
  STELE_RETURN_IF_ERROR(failure_);
  filling_bytes_ += bytes;
  slab = Slab(heap_, bytes);
  return {};
}

void SlabPool::HandIn(Slab slab) {
  if (slab.count() == 0) return;
  const std::lock_guard lock(mutex_);
  filling_bytes_ -= slab.capacity();
  full_bytes_ += MemoryRun::CostOf(slab);
  full_.push_back(std::move(slab));
}

std::vector<std::vector<Slab>> SlabPool::TakeRest(size_t parts) {
  const std::lock_guard lock(mutex_);
  std::vector<std::vector<Slab>> rest;
  for (const uint64_t share = full_bytes_ / parts + 1; !full_.empty();) {
    rest.push_back(TakeFull(share));
  }
  return rest;
}

std::vector<Slab> SlabPool::TakeFull(uint64_t bytes) {
  std::vector<Slab> slabs;
  for (const uint64_t before = full_bytes_; !full_.empty() && before - full_bytes_ < bytes;) {
    full_bytes_ -= MemoryRun::CostOf(full_.front());
    slabs.push_back(std::move(full_.front()));
    full_.pop_front();
  }
  return slabs;
}

}  // namespace stele::bulk
