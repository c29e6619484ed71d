#include "store/file_system.h"

#include "base/errors.h"

namespace stele {

std::string ParentPath(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

Status MakeDurableDirectory(FileSystem& fs, const std::string& path) {
  const std::string parent = ParentPath(path);
  // A process may have made the parent, and been killed before it could sync that name.
  Status above = fs.SyncDirectory(ParentPath(parent));
  if (!above.ok() && above.code() != Code::kNotFound && above.code() != Code::kUnimplemented) {
    return above;
  }
  Status made = fs.MakeDirectory(path);
  if (made.code() == Code::kNotFound && parent != path) {
    STELE_RETURN_IF_ERROR(MakeDurableDirectory(fs, parent));
    made = fs.MakeDirectory(path);
  }
  if (!made.ok() && made.code() != Code::kAlreadyExists) return made;
  return fs.SyncDirectory(parent);
}

Result<std::vector<DirectoryEntry>> ListIfPresent(FileSystem& fs, const std::string& path) {
  Result<std::vector<DirectoryEntry>> entries = fs.List(path);
  if (entries.status().code() == Code::kNotFound) return std::vector<DirectoryEntry>();
  return entries;
}

Status RemoveIfPresent(FileSystem& fs, const std::string& path) {
  const Status removed = fs.Remove(path);
  return removed.code() == Code::kNotFound ? Status() : removed;
}

}  // namespace stele
