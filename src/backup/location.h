// A place in a store that holds backups, which share their files.
//
//   backups/ID                a manifest
//   files/...                 copies of cell files. One that nothing here names may be half written
//   running/RUN-MILLISECONDS  a list: the whole files that a backup in progress means to use
//   pruning/RUN-MILLISECONDS  a list: the files that a pruning may be about to delete
//
//   list := "stelelst" | u32 version | string name... | u64 checksum
//
// No lock and no clock keeps a pruning from deleting what a backup needs. Each writes, then looks:
//
//   A pruning stores its list, reads the manifests again, and deletes only what none of them names.
//   A backup stores its manifest, reads those lists, and then lists the files. If it finds one of
//   its own doomed or gone, it takes its manifest back, and copies that file again.
//
// So a manifest is not final while its backup runs, nor sound while a list dooms one of its files.
// A pruning lets neither take the place of an earlier backup.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "backup/manifest.h"
#include "base/clock.h"
#include "cellfile/digest.h"
#include "sharedstore/shared_store.h"

namespace stele::backup {

using FileNames = std::set<StoredFile>;

struct FileList {
  enum class Kind : uint8_t { kRunning, kPruning };

  std::string Name() const;

  Kind kind = Kind::kRunning;
  std::string run;
  int64_t written_millis = 0;
  FileNames files;
};

// What is known of a backup once its manifest has been read.
struct Summary {
  std::string id;
  Status damage;  // Of the manifest. If there is any, the rest is unknown.
  std::string database;
  std::string source;
  int64_t began_nanos = 0;
  std::vector<std::string> tables;
  uint64_t files = 0;
  uint64_t bytes = 0;
};

// How far a command has got. Any thread may read it.
struct Progress {
  void Begin(const char* what, uint64_t bytes) {
    done_bytes = 0;
    total_bytes = bytes;
    activity = what;
    began = SystemClock().Now();
  }

  std::atomic<const char*> activity = "preparing";
  std::atomic<Instant> began;  // That activity.
  std::atomic<uint64_t> done_bytes = 0;
  std::atomic<uint64_t> total_bytes = 0;
};

FileNames FilesOf(const Manifest& manifest);
uint64_t BytesOf(const FileNames& files);
Summary Summarize(const std::string& id, const Manifest& manifest);

// Thread-safe. It passes over objects whose names it does not know.
class Location {
 public:
  using Visit = std::function<void(const Summary&, const FileNames&)>;

  // Both outlive it.
  Location(SharedStore& store, Clock& clock) : store_(store), clock_(clock) {}

  SharedStore& store() const { return store_; }
  Clock& clock() const { return clock_; }

  // Reads no manifest.
  Result<std::vector<std::string>> Ids() const;
  // Every backup, oldest first. `visit` is shown them one at a time, in any order.
  Result<std::vector<Summary>> Backups(const Visit& visit = nullptr) const;
  Result<Manifest> Read(const std::string& id) const;
  // The error for a backup that is not there, or if `id` is empty for there being none.
  Status Lacks(const std::string& id) const;
  Status Publish(const std::string& id, const Manifest& manifest) const;
  Status Withdraw(const std::string& id) const;

  // With the bytes that each has in fact.
  Result<std::map<StoredFile, uint64_t>> Files() const;
  // kCorruption if it is missing, or has the wrong size.
  Result<FileBytes> Open(const StoredFile& file) const;

  Result<std::vector<FileList>> Lists(FileList::Kind kind) const;
  Status Put(const FileList& list) const;

 private:
  SharedStore& store_;
  Clock& clock_;
};

}  // namespace stele::backup
