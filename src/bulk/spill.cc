#include "bulk/spill.h"

#include <algorithm>

#include "base/errors.h"
#include "base/parallel.h"
#include "bulk/run_merger.h"

namespace stele::bulk {
namespace {

// Each run holds a file open.
constexpr size_t kMaxRunsInLevel = 384;
constexpr size_t kMaxMergeWidth = 64;
// Closing a run waits while the disk takes back its space.
constexpr size_t kClosedAtOnce = 8;

uint64_t CursorBytes(std::span<const std::unique_ptr<SpilledRun>> runs) {
  uint64_t bytes = 0;
  for (const auto& run : runs) bytes += run->cursor_bytes();
  return bytes;
}

// What a merge of them spares a reader.
uint64_t SparedBytes(std::span<const std::unique_ptr<SpilledRun>> runs) {
  uint64_t largest = 0;
  for (const auto& run : runs) largest = std::max(largest, run->cursor_bytes());
  return CursorBytes(runs) - largest;
}

}  // namespace

Spill::~Spill() {
  for (Runs& runs : levels_) {
    InParallel(runs.size(), kClosedAtOnce, [&runs](size_t index) { runs[index].reset(); });
  }
}

Status Spill::Add(const MemoryRun& sorted) {
  STELE_ASSIGN_OR_RETURN(std::unique_ptr<SpilledRun> run,
                         SpilledRun::Create(place_, written_bytes_));
  const std::span<const MemoryRun::Item> items = sorted.items();
  for (size_t i = 0; i < items.size(); ++i) {
    PrefetchAhead(items, i);
    STELE_RETURN_IF_ERROR(run->Add(items[i].record()));
  }
  STELE_RETURN_IF_ERROR(run->Finish());
  written_bytes_ += run->file_bytes();
  for (size_t level = 0;; ++level) {
    std::unique_lock lock(mutex_);
    if (level == levels_.size()) levels_.emplace_back();
    levels_[level].push_back(std::move(run));
    if (levels_[level].size() < kMaxRunsInLevel) return {};
    Runs inputs = TakeToMerge(levels_[level], reader_bytes_);
    lock.unlock();
    STELE_ASSIGN_OR_RETURN(run, Merge(std::move(inputs)));
  }
}

Status Spill::Reduce(size_t threads) {
  Runs runs;
  for (Runs& level : levels_) std::ranges::move(level, std::back_inserter(runs));
  levels_.clear();
  for (uint64_t bytes = 0; runs.size() > 1 && (bytes = CursorBytes(runs)) > reader_bytes_;) {
    std::ranges::sort(runs, std::greater(), &SpilledRun::file_bytes);
    const uint64_t share = (bytes - reader_bytes_) / threads + 1;
    std::vector<Runs> merges;
    while (merges.size() < threads && runs.size() > 1 && bytes > reader_bytes_) {
      bytes -= SparedBytes(merges.emplace_back(TakeToMerge(runs, share)));
    }
    const size_t kept = runs.size();
    runs.resize(kept + merges.size());
    STELE_RETURN_IF_ERROR(TryInParallel(merges.size(), threads, [&](size_t index) -> Status {
      STELE_ASSIGN_OR_RETURN(runs[kept + index], Merge(std::move(merges[index])));
      return {};
    }));
  }
  levels_.push_back(std::move(runs));
  return {};
}

std::vector<const SortedRun*> Spill::runs() const {
  std::vector<const SortedRun*> all;
  for (const Runs& level : levels_) {
    for (const auto& run : level) all.push_back(run.get());
  }
  return all;
}

uint64_t Spill::cursor_bytes() const {
  uint64_t bytes = 0;
  for (const Runs& level : levels_) bytes += CursorBytes(level);
  return bytes;
}

Spill::Runs Spill::TakeToMerge(Runs& runs, uint64_t wanted_bytes) const {
  Runs taken;
  const auto wants_next = [&] {
    return taken.size() < kMaxMergeWidth && SparedBytes(taken) < wanted_bytes &&
           CursorBytes(taken) + runs.back()->cursor_bytes() <= reader_bytes_;
  };
  while (!runs.empty() && (taken.size() < 2 || wants_next())) {
    taken.push_back(std::move(runs.back()));
    runs.pop_back();
  }
  return taken;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): their space is free on return.
Result<std::unique_ptr<SpilledRun>> Spill::Merge(Runs inputs) {
  std::vector<const SortedRun*> sources;
  for (const auto& input : inputs) sources.push_back(input.get());
  STELE_ASSIGN_OR_RETURN(std::unique_ptr<SpilledRun> output,
                         SpilledRun::Create(place_, written_bytes_));
  RunMerger merger;
  STELE_RETURN_IF_ERROR(merger.Seek(sources, ""));
  while (merger.valid()) {
    STELE_RETURN_IF_ERROR(output->Add(merger.record()));
    STELE_RETURN_IF_ERROR(merger.Advance());
  }
  STELE_RETURN_IF_ERROR(output->Finish());
  written_bytes_ += output->file_bytes();
  return output;
}

}  // namespace stele::bulk
