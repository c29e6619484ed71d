// Whole files, read and written behind the back of the code under test. These throw on failure.
#pragma once

#include <string>
#include <string_view>

#include "store/file_system.h"

namespace stele::test {

inline std::string ReadFile(FileSystem& fs, const std::string& path) {
  const auto file = fs.Open(path, OpenMode::kRead, /*direct=*/false).value();
  std::string bytes(file->Size().value(), '\0');
  bytes.resize(file->Read(0, bytes).value());
  return bytes;
}

// Makes the file or replaces its contents. Syncs nothing.
inline void WriteFile(FileSystem& fs, const std::string& path, std::string_view bytes) {
  auto file = fs.Open(path, OpenMode::kWrite, /*direct=*/false);
  if (!file.ok()) file = fs.Open(path, OpenMode::kCreate, /*direct=*/false);
  (*file)->Write(0, bytes).OrThrow();
  (*file)->Truncate(bytes.size()).OrThrow();
}

}  // namespace stele::test
