#include "store/replacement.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/errors.h"
#include "base/guid.h"
#include "store/file_system.h"

namespace stele {

Result<std::unique_ptr<Replacement>> Replacement::Begin(const std::filesystem::path& name) {
  const auto failure = [&](int error) {
    return SystemError(error, "cannot write " + name.native());
  };
  std::error_code error;
  std::filesystem::path path = std::filesystem::absolute(name, error);
  // A link keeps pointing at the file.
  if (!error) path = std::filesystem::weakly_canonical(path, error);
  if (error) return failure(error.value());
  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && access(path.c_str(), W_OK) != 0) return failure(errno);

  std::unique_ptr<Replacement> file(new Replacement(std::move(path)));
  const mode_t mode = exists ? old.st_mode & 0777 : 0666;
  file->descriptor_ = open(file->draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (file->descriptor_ < 0) return failure(errno);
  if (exists && fchmod(file->descriptor_, mode) != 0) return failure(errno);
  return file;
}

Replacement::Replacement(std::filesystem::path path)
    : path_(std::move(path)), draft_(path_.parent_path() / (".stele-" + NewGuid() + ".partial")) {}

Replacement::~Replacement() {
  if (descriptor_ < 0) return;
  close(descriptor_);
  unlink(draft_.c_str());
}

Status Replacement::Finish() {
  if (fsync(descriptor_) != 0) return SystemError(errno, "cannot write " + path_.native());
  STELE_RETURN_IF_ERROR(NewPosixFileSystem()->Rename(draft_, path_));
  return SyncNames(path_.parent_path());
}

Status SyncNames(const std::filesystem::path& directory) {
  const Status status = NewPosixFileSystem()->SyncDirectory(directory);
  return status.code() == Code::kUnimplemented ? Status() : status;
}

}  // namespace stele
