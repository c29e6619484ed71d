#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "base/errors.h"

namespace stele::test {

// A new directory on the real disk, removed with all that it holds.
class ScratchDirectory {
 public:
  ScratchDirectory() { STELE_CHECK(mkdtemp(path_.data()) != nullptr); }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "stele-test-XXXXXX";
};

}  // namespace stele::test
