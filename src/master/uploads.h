// The files of imports that a node is in the middle of writing.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "base/runtime.h"
#include "service/import_service.h"
#include "store/store.h"

namespace stele {

// Thread-safe. What it is given outlives it.
class Uploads {
 public:
  // Each holds a buffer of the store's.
  static constexpr size_t kMaxUnfinished = 256;

  Uploads(const Runtime& runtime, Store& store) : runtime_(runtime), store_(store) {}

  // As ImportService::Upload, for an import that is open.
  Status Add(const UploadPart& part);

  std::set<ImportId> Imports();
  // These abandon what is unfinished.
  void Drop(ImportId import);
  void DropIdle(Duration limit);

 private:
  using Key = std::pair<ImportId, uint64_t>;
  struct File;
  // A finished file is kept too, to answer a repeat of its last part.
  struct Slot {
    std::shared_ptr<File> file;
    Instant used_at;
    bool finished = false;
  };

  Result<std::shared_ptr<File>> FileFor(const UploadPart& part);
  Status Write(const UploadPart& part, File& file);
  template <typename Test>
  void DropIf(const Test& test);

  const Runtime& runtime_;
  Store& store_;
  std::mutex mutex_;
  std::map<Key, Slot> slots_;
  size_t unfinished_ = 0;
};

}  // namespace stele
