// Parses and maps a source's chunks on several threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

#include "records/mapping.h"
#include "records/record.h"
#include "records/rejects.h"

namespace stele::records {

// To be read on any thread.
struct FeedProgress {
  std::atomic<uint64_t> records = 0;
  std::atomic<uint64_t> bytes = 0;         // Of keys and cells.
  std::atomic<double> fraction_read = -1;  // Negative if that is not known.
};

// Without `rejects`, the input's first bad record is the error. What it is given outlives it.
class MappedFeed final : public Feed {
 public:
  MappedFeed(ChunkSource& source, const Mapping& mapping, RejectSink* rejects, Warn warn)
      : source_(source), mapping_(mapping), rejects_(rejects), warn_(std::move(warn)) {}

  Status Run(std::span<RecordSink* const> sinks) override;
  std::set<std::string> families() const override { return families_; }
  const FeedProgress& progress() const { return progress_; }

 private:
  class Worker;

  // Null at the end, or after any failure.
  std::unique_ptr<Chunk> TakeChunk(uint64_t& number);
  // Requires mutex_.
  void NoteFailure(uint64_t chunk, const Status& status);

  ChunkSource& source_;
  const Mapping& mapping_;
  RejectSink* const rejects_;
  const Warn warn_;
  FeedProgress progress_;
  std::atomic<uint64_t> cell_less_ = 0;

  std::mutex source_mutex_;
  uint64_t chunks_ = 0;
  std::atomic<bool> ended_ = false;

  std::mutex mutex_;
  std::set<std::string> families_;
  Status failure_;
  uint64_t failed_chunk_ = 0;
};

}  // namespace stele::records
