#include "bulk/sorter.h"

#include <algorithm>
#include <filesystem>

#include "base/errors.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "bulk/cuts.h"
#include "bulk/key_sketch.h"
#include "bulk/run_merger.h"
#include "bulk/slab_pool.h"
#include "bulk/spill.h"

namespace stele::bulk {
namespace {

struct SortBudget {
  explicit SortBudget(const SortOptions& options)
      : threads(static_cast<uint32_t>(
            std::clamp<uint64_t>(options.memory_bytes / (2 * options.thread_bytes + 1), 1,
                                 std::max(options.threads, 1U)))),
        sample_bytes(std::clamp<uint64_t>(options.memory_bytes / 32, 1 << 20, 8 << 20)),
        shared_bytes(options.memory_bytes -
                     std::min(threads * options.thread_bytes + 2 * sample_bytes,
                              options.memory_bytes / 4 * 3)),
        record_bytes(shared_bytes - (options.indexed_families.empty() ? 0 : shared_bytes / 3)),
        // LZ4 is faster on what is under 64 KiB.
        block_bytes(std::clamp<uint64_t>(record_bytes / threads / 512, 256, 60 << 10)) {}

  uint32_t threads;
  uint64_t sample_bytes;  // For this phase's sample, and as much for the next one's.
  uint64_t shared_bytes;  // For records, and what they leave for the entries of indexes.
  uint64_t record_bytes;  // For slabs, and once they are spilled, for the runs' cursors.
  size_t block_bytes;
};

// A quarter of what is free.
uint64_t AmpleBytes(const SortOptions& options) {
  std::error_code unknown;
  const uint64_t free_bytes = std::filesystem::space(options.temp_directory, unknown).available;
  return unknown || options.files != nullptr ? 0 : free_bytes / 4;
}

class alignas(64) SlabFiller final : public records::RecordSink {
 public:
  explicit SlabFiller(SlabPool& pool) : pool_(pool) {}

  Status Add(const records::Record& record) override {
    if (!slab_.Fits(record)) STELE_RETURN_IF_ERROR(pool_.Exchange(slab_, record));
    slab_.Add(record);
    ++records_;
    bytes_ += record.row.size() + record.cells.size();
    digest_ += Hash(record.cells, Hash(record.row, record.order));
    return {};
  }

  void Finish(KeySample& totals, uint64_t& digest) {
    pool_.HandIn(std::exchange(slab_, {}));
    totals.records += records_;
    totals.bytes += bytes_;
    digest += digest_;
  }

 private:
  SlabPool& pool_;
  Slab slab_;
  uint64_t records_ = 0;
  uint64_t bytes_ = 0;
  uint64_t digest_ = 0;
};

class MergedRows final : public SortedReader {
 public:
  Status Seek(std::span<const SortedRun* const> runs, const KeyRange& rows) {
    end_ = rows.end;
    return merger_.Seek(runs, rows.start);
  }

  Result<std::span<const records::Record>> NextRow() override {
    records_.clear();
    cells_.Reset(size_t{1} << 20);
    if (!merger_.valid() || (!end_.empty() && merger_.record().row >= end_)) return records_;
    row_ = merger_.record().row;
    while (merger_.valid() && merger_.record().row == row_) {
      const records::Record& record = merger_.record();
      if (records_.size() == kMaxRecordsInRow ||
          cells_.size() + record.cells.size() > kMaxRowBytes) {
        return Invalid("row {} has over {} records or {} bytes: is the key the right one?",
                       Quoted(row_), kMaxRecordsInRow, kMaxRowBytes);
      }
      cells_.Append(record.cells);
      records_.push_back({row_, record.cells, record.order});
      STELE_RETURN_IF_ERROR(merger_.Advance());
    }
    // Only now has the buffer stopped moving.
    ByteReader copies(cells_.view());
    for (records::Record& record : records_) record.cells = copies.Bytes(record.cells.size());
    return records_;
  }

 private:
  RunMerger merger_;
  std::string end_;
  std::string row_;
  Buffer cells_;
  std::vector<records::Record> records_;
};

class SortedRuns final : public Sorted {
 public:
  explicit SortedRuns(const SortOptions& options)
      : budget_(options),
        sketch_(budget_.sample_bytes, options.codec, options.indexed_families),
        spill_({options.files != nullptr ? *options.files : *posix_, options.temp_directory,
                options.compresses_runs ? Codec::kLz4 : Codec::kNone, budget_.block_bytes,
                AmpleBytes(options)},
               budget_.record_bytes / budget_.threads) {}

  Status Fill(records::Feed& feed) {
    pool_ = std::make_unique<SlabPool>(
        budget_.record_bytes, budget_.threads,
        [this](std::vector<Slab> slabs) { return spill_.Add(*SortAndSample(slabs)); });
    STELE_RETURN_IF_ERROR(Gather(feed));
    // Once anything is spilled, the cursors need the memory.
    const bool fits = spill_.written_bytes() == 0;
    std::vector<std::vector<Slab>> rest = pool_->TakeRest(budget_.threads);
    held_.resize(fits ? rest.size() : 0);
    for (size_t i = 0; i < held_.size(); ++i) {
      for (const Slab& slab : rest[i]) held_bytes_ += MemoryRun::CostOf(slab);
    }
    STELE_RETURN_IF_ERROR(TryInParallel(rest.size(), budget_.threads, [&](size_t index) {
      std::unique_ptr<MemoryRun> run = SortAndSample(rest[index]);
      if (!fits) return spill_.Add(*run);
      held_[index] = std::move(run);
      return Status();
    }));
    sample_.keys = sketch_.Take();
    if (!fits) pool_.reset();
    STELE_RETURN_IF_ERROR(spill_.Reduce(budget_.threads));
    runs_ = spill_.runs();
    for (const auto& run : held_) runs_.push_back(run.get());
    return {};
  }

  uint64_t records() const override { return sample_.records; }
  uint64_t bytes() const override { return sample_.bytes; }
  uint64_t stored_bytes() const override { return TotalWeight(sample_.keys); }
  uint64_t spilled_bytes() const override { return spill_.written_bytes(); }
  uint64_t digest() const override { return digest_; }
  uint32_t threads() const override { return budget_.threads; }
  const KeySample& sample() const override { return sample_; }
  std::vector<std::string> Splits(size_t parts) const override { return sample_.Splits(parts); }

  Result<std::unique_ptr<SortedReader>> Read(const KeyRange& rows) const override {
    auto reader = std::make_unique<MergedRows>();
    STELE_RETURN_IF_ERROR(reader->Seek(runs_, rows));
    return reader;
  }

  index::BuildTerms RoomForIndexes() const override {
    const uint64_t used = held_bytes_ + budget_.threads * spill_.cursor_bytes();
    return {.memory_bytes = budget_.shared_bytes - std::min(used, budget_.record_bytes),
            .new_scratch = [this] { return spill_.place().NewScratch(); }};
  }

 private:
  Status Gather(records::Feed& feed) {
    std::deque<SlabFiller> fillers;
    std::vector<records::RecordSink*> sinks(budget_.threads);
    for (records::RecordSink*& sink : sinks) sink = &fillers.emplace_back(*pool_);
    STELE_RETURN_IF_ERROR(feed.Run(sinks));
    for (SlabFiller& filler : fillers) filler.Finish(sample_, digest_);
    return {};
  }

  std::unique_ptr<MemoryRun> SortAndSample(std::vector<Slab>& slabs) {
    auto run = std::make_unique<MemoryRun>(std::move(slabs));
    sketch_.Add(*run);
    return run;
  }

  const SortBudget budget_;
  const std::unique_ptr<FileSystem> posix_ = NewPosixFileSystem();
  KeySketch sketch_;
  Spill spill_;
  std::unique_ptr<SlabPool> pool_;
  std::vector<std::unique_ptr<MemoryRun>> held_;
  uint64_t held_bytes_ = 0;
  std::vector<const SortedRun*> runs_;
  KeySample sample_;
  uint64_t digest_ = 0;
};

}  // namespace

Result<std::unique_ptr<Sorted>> Sort(records::Feed& feed, const SortOptions& options) {
  auto sorted = std::make_unique<SortedRuns>(options);
  STELE_RETURN_IF_ERROR(sorted->Fill(feed));
  return sorted;
}

}  // namespace stele::bulk
