#pragma once

#include <memory>
#include <string>

#include "stele/status.h"

namespace stele {

// Keeps a directory to one opener, by a lock on the file LOCK in it. The lock ends with this
// object, or with the process, however that dies.
class DirectoryLock {
 public:
  // The directory must exist. If it is held, by this process or another: kUnavailable, naming the
  // holder's pid, program and host.
  static Result<std::unique_ptr<DirectoryLock>> Acquire(const std::string& directory);

  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock();

 private:
  explicit DirectoryLock(int descriptor) : descriptor_(descriptor) {}

  const int descriptor_;
};

}  // namespace stele
