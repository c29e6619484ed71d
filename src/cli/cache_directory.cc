#include "cli/cache_directory.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/errors.h"
#include "sharedstore/disk_cache.h"

namespace stele::cli {
namespace {

using Path = std::filesystem::path;

constexpr uint64_t kMostBytesByDefault = uint64_t{10} << 30;
constexpr int kMostFolders = 256;

Result<Path> DefaultDirectory() {
  for (const auto& [variable, below] : {std::pair{"XDG_CACHE_HOME", "stele/disk-cache"},
                                        std::pair{"HOME", ".cache/stele/disk-cache"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && value[0] == '/') return Path(value) / below;
  }
  return Invalid("neither XDG_CACHE_HOME nor HOME names a directory");
}

// A quarter of what would be free without the folder, so that it does not shrink at each start.
uint64_t DefaultCapacity(const Path& folder) {
  std::error_code error;
  uint64_t room = std::filesystem::space(folder, error).available;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (const uint64_t size = entry.file_size(error); !error) room += size;
  }
  return std::min(room / 4, kMostBytesByDefault);
}

Result<std::unique_ptr<Store>> OpenInFreeFolder(const NodeSettings& settings, Store& files,
                                                FileSystem& fs, const ClusterNode::Warn& warn) {
  STELE_ASSIGN_OR_RETURN(const Path directory, settings.cache_directory
                                                   ? Path(*settings.cache_directory)
                                                   : DefaultDirectory());
  if (directory.empty()) return Invalid("--disk-cache-dir is empty");
  for (int number = 0;; ++number) {
    const Path folder = directory / std::to_string(number);
    std::error_code error;
    // It will hold the tables' data.
    if (create_directories(folder, error)) {
      permissions(folder, std::filesystem::perms::owner_all, error);
    }
    if (error) return SystemError(error.value(), "cannot make " + folder.string());
    auto cache = NewDiskCache(files, fs, folder,
                              settings.disk_cache_bytes.value_or(DefaultCapacity(folder)), warn);
    if (cache.status().code() != Code::kUnavailable || number + 1 == kMostFolders) return cache;
  }
}

}  // namespace

Result<std::unique_ptr<Store>> OpenDiskCache(const NodeSettings& settings, Store& files,
                                             std::string_view url, FileSystem& fs,
                                             const ClusterNode::Warn& warn) {
  const bool asked = settings.cache_directory || settings.disk_cache_bytes;
  const bool wanted = asked ? settings.disk_cache_bytes != 0U : !url.starts_with("file:");
  if (!wanted) return std::unique_ptr<Store>();
  Result<std::unique_ptr<Store>> cache = OpenInFreeFolder(settings, files, fs, warn);
  if (cache.ok() || asked) return cache;
  warn(fmt::format("there is no disk cache, for lack of a --disk-cache-dir: {}",
                   cache.status().message()));
  return std::unique_ptr<Store>();
}

}  // namespace stele::cli
