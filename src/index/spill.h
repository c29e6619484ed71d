// Sorted runs of the entries that a builder has no room for.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "store/store.h"

namespace stele::index {

// Bytes that are written, then read, and then no longer wanted. For one thread.
class Scratch {
 public:
  virtual ~Scratch() = default;
  virtual Status Append(std::string_view bytes) = 0;
  // Ends the writing. It outlives the reader.
  virtual Result<std::unique_ptr<ObjectReader>> Open() = 0;
};

// All runs are written before any is read. For one thread.
class Spill {
 public:
  struct Block {
    uint64_t offset;
    size_t bytes;
    uint64_t checksum;
  };
  using Run = std::vector<Block>;
  using Visitor = std::function<Status(std::string_view key, std::string_view rest)>;

  // A merge holds one block of each run.
  Spill(std::unique_ptr<Scratch> scratch, size_t block_bytes)
      : scratch_(std::move(scratch)), block_bytes_(block_bytes) {}

  // REQUIRES: a run's keys do not fall.
  Status Add(std::string_view key, std::string_view rest);
  Result<Run> EndRun();
  // In the order of keys, and for equal ones, in the order in which they were added.
  Status Merge(std::span<const Run> runs, const Visitor& visit);

 private:
  Status EndBlock();

  const std::unique_ptr<Scratch> scratch_;
  const size_t block_bytes_;
  std::unique_ptr<ObjectReader> reader_;
  Buffer block_;
  Run run_;
  uint64_t offset_ = 0;
};

}  // namespace stele::index
