// The cell files that a node has open or is writing. Tablets that share a file share one handle on
// it, and the collector leaves every file here alone.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "catalog/record_store.h"
#include "cellfile/cell_file.h"
#include "index/spill.h"

namespace stele {

// Thread-safe. Must outlive what it hands out.
class FileSet {
 public:
  // Keeps a name pinned.
  class Pin;

  // `on_release` is called, on any thread, when a name stops being pinned.
  FileSet(Store& store, BlockCache& cache, RecordStore& records, std::function<void()> on_release)
      : store_(store), cache_(cache), records_(records), on_release_(std::move(on_release)) {}

  struct NewFile {
    std::string name;
    std::shared_ptr<Pin> pin;
    std::unique_ptr<ObjectWriter> writer;
  };
  // Under a name that was never used.
  Result<NewFile> Create(TableId table, TabletId tablet);
  // A file that is left to the collector when the result goes.
  Result<std::unique_ptr<index::Scratch>> CreateScratch(TableId table, TabletId tablet);
  // The file is pinned for as long as the pointer is held.
  Result<std::shared_ptr<const CellFile>> Open(const std::string& name, uint64_t bytes);
  // For a file that is seldom read: the first keeps it from the collector, and the second opens it
  // for no longer than the result is held.
  std::shared_ptr<Pin> PinName(const std::string& name);
  Result<std::unique_ptr<CellFile>> OpenUnpinned(const std::string& name, uint64_t bytes) {
    return CellFile::Open(store_, cache_, name, bytes);
  }

  std::set<std::string> Pinned();
  BlockCache& cache() { return cache_; }

 private:
  Store& store_;
  BlockCache& cache_;
  RecordStore& records_;
  const std::function<void()> on_release_;

  std::mutex naming_mutex_;
  uint64_t incarnation_ = 0;  // An id from the catalog, taken when first needed.
  uint64_t files_named_ = 0;

  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Pin>> pins_;

  TaskScope helper_reads_;
};

}  // namespace stele
