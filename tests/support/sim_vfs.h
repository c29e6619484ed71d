// Puts SQLite's files on a simulated disk.
#pragma once

#include <memory>
#include <string>

#include "store/file_system.h"

struct sqlite3_vfs;

namespace stele::test {

// A SQLite VFS that syncs what the standard Unix one does, and no more. It has no locks, shared
// memory or temporary files. It is registered while it lives, and must outlive its connections.
class SimVfs {
 public:
  explicit SimVfs(FileSystem& fs);
  SimVfs(const SimVfs&) = delete;
  SimVfs& operator=(const SimVfs&) = delete;
  ~SimVfs();

  // Unique in the process.
  const char* name() const { return name_.c_str(); }

 private:
  const std::string name_;
  const std::unique_ptr<sqlite3_vfs> vfs_;
};

}  // namespace stele::test
