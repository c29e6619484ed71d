#pragma once

#include <set>
#include <string>

#include "base/errors.h"
#include "store/file_system.h"

namespace stele {

// Makes the directories of a store, syncing each only once. For one thread at a time.
class DurableDirectories {
 public:
  DurableDirectories(FileSystem& fs, const std::string& root) : fs_(fs), root_bytes_(root.size()) {}

  // Makes the root and each directory from there down to the file at `path` survive a power cut.
  Status MakeFor(const std::string& path) {
    for (size_t slash = root_bytes_; slash != std::string::npos;
         slash = path.find('/', slash + 1)) {
      std::string directory = path.substr(0, slash);
      if (made_.contains(directory)) continue;
      STELE_RETURN_IF_ERROR(MakeDurableDirectory(fs_, directory));
      made_.insert(std::move(directory));
    }
    return {};
  }
  // Call this after removing one.
  void Forget(const std::string& directory) { made_.erase(directory); }

 private:
  FileSystem& fs_;
  const size_t root_bytes_;
  std::set<std::string> made_;
};

}  // namespace stele
