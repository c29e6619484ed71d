// The runs on disk, kept few enough to be read at once.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "bulk/memory_run.h"
#include "bulk/spilled_run.h"

namespace stele::bulk {

class Spill {
 public:
  // A reader of all the runs may take `reader_bytes`.
  Spill(SpillPlace place, uint64_t reader_bytes)
      : place_(std::move(place)), reader_bytes_(reader_bytes) {}
  Spill(const Spill&) = delete;
  Spill& operator=(const Spill&) = delete;
  ~Spill();

  const SpillPlace& place() const { return place_; }
  // Thread-safe.
  Status Add(const MemoryRun& sorted);

  // These are for after the last Add. Merges runs until a reader of them all is small enough.
  Status Reduce(size_t threads);
  std::vector<const SortedRun*> runs() const;
  // What a reader of them all takes.
  uint64_t cursor_bytes() const;
  // What was written, in all passes.
  uint64_t written_bytes() const { return written_bytes_; }

 private:
  using Runs = std::vector<std::unique_ptr<SpilledRun>>;

  // Takes from the back of `runs` enough for their merge to spare a reader `wanted_bytes`, if
  // the merge can read so many.
  Runs TakeToMerge(Runs& runs, uint64_t wanted_bytes) const;
  Result<std::unique_ptr<SpilledRun>> Merge(Runs inputs);

  const SpillPlace place_;
  const uint64_t reader_bytes_;
  std::atomic<uint64_t> written_bytes_ = 0;
  std::mutex mutex_;
  std::vector<Runs> levels_;  // By how often their records were merged.
};

}  // namespace stele::bulk
