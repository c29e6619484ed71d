// What the workloads ask of an engine. Each benchmark program links one implementation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

#include "dataset.h"

namespace stele::bench {

inline constexpr uint32_t kBlockBytes = 8192;
inline constexpr int kBloomBitsPerKey = 10;
inline constexpr int kBackgroundThreads = 2;
inline constexpr size_t kBatchBytes = size_t{1} << 20;
inline constexpr size_t kPipelineDepth = 32;

struct Settings {
  std::string engine;
  std::string location;  // A directory, or a server's port on loopback.
  uint64_t cache_bytes = uint64_t{128} << 20;
  // For two memtables: one filling and one being flushed.
  uint64_t memtable_bytes = uint64_t{128} << 20;
  bool direct_io = false;
};

// Failures are exceptions. Unless it is synced, a write or batch is handed to the OS.
class Subject {
 public:
  virtual ~Subject() = default;

  virtual void Insert(const Record& record) = 0;
  // Writes when kBatchBytes have gathered, and on Settle.
  virtual void InsertBatched(const Record& record) = 0;
  virtual void Update(const Key& key, size_t column, const Value& value, bool sync) = 0;
  // Flushes, and waits until no compaction is due.
  virtual void Settle() = 0;

  virtual void Read(const Key& key, Tally& tally) = 0;
  // For a server only. These have a call in flight for each key: the first through the client
  // library, and the second with all the requests in one write.
  virtual void ReadAsync(std::span<const Key> /*keys*/, Tally& /*tally*/) { NeedsServer(); }
  virtual void ReadInOneWrite(std::span<const Key> /*keys*/, Tally& /*tally*/) { NeedsServer(); }
  // The rows from `start` up to `end`.
  virtual void Scan(const Key& start, const Key& end, Tally& tally) = 0;
  // Under direct I/O, this leaves the cache as it is.
  virtual void ScanAll(Tally& tally) = 0;

  // The size of the data files, without logs.
  virtual uint64_t StoredBytes() = 0;

 private:
  static void NeedsServer() { throw std::runtime_error("this workload is for a server"); }
};

// Opens the data at settings.location, or starts empty if there is none.
std::unique_ptr<Subject> OpenSubject(const Settings& settings);

}  // namespace stele::bench
