// Sorting more records than fit in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bulk/key_sample.h"
#include "index/builder.h"
#include "records/record.h"
#include "stele/limits.h"
#include "stele/schema.h"

namespace stele {
class FileSystem;
}  // namespace stele

namespace stele::bulk {

// A row is held whole while it is read, beyond the budget if need be. Its records may have
// kMaxRowBytes together.
inline constexpr size_t kMaxRecordsInRow = size_t{1} << 21;

struct SortOptions {
  uint64_t memory_bytes = uint64_t{1} << 30;  // For all phases, the feed's threads included.
  uint32_t threads = 1;                       // Fewer, if they would take half of the memory.
  // What a thread takes to parse, or to write and upload files.
  uint64_t thread_bytes = uint64_t{16} << 20;
  // For runs, which have no names there, so that none outlives the process.
  std::string temp_directory;
  bool compresses_runs = true;
  // Their indexes count in stored bytes, and some of the memory is kept for building those.
  std::vector<Family> indexed_families;
  Codec codec = Codec::kLz4;    // The table's, by which stored bytes are estimated.
  FileSystem* files = nullptr;  // If not the machine's own.
};

// For one thread.
class SortedReader {
 public:
  virtual ~SortedReader() = default;
  // The next row's records in input order, or none at the end. They last until the next call.
  virtual Result<std::span<const records::Record>> NextRow() = 0;
};

// Thread-safe, and outlives its readers.
class Sorted {
 public:
  virtual ~Sorted() = default;

  virtual uint64_t records() const = 0;
  virtual uint64_t bytes() const = 0;         // Of keys and cells.
  virtual uint64_t stored_bytes() const = 0;  // About what they will take in files.
  virtual uint64_t spilled_bytes() const = 0;
  // The same for the same records, whatever the threads and memory.
  virtual uint64_t digest() const = 0;
  // Rows from all over the records, weighted by stored bytes.
  virtual const KeySample& sample() const = 0;
  // Up to `parts` - 1 rising rows that cut the records into about even parts, by stored bytes.
  virtual std::vector<std::string> Splits(size_t parts) const = 0;
  // How many readers at once the memory allows for.
  virtual uint32_t threads() const = 0;
  virtual Result<std::unique_ptr<SortedReader>> Read(const KeyRange& rows) const = 0;
  // For building indexes, with no names: the memory that the records and all their readers leave,
  // and their temporary directory.
  virtual index::BuildTerms RoomForIndexes() const { return {}; }
};

Result<std::unique_ptr<Sorted>> Sort(records::Feed& feed, const SortOptions& options);

}  // namespace stele::bulk
