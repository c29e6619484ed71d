#include "store/directory_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <tuple>

#include "base/errors.h"

namespace stele {
namespace {

// The file's first line names its holder.
constexpr size_t kMaxHolderBytes = 400;

std::string ReadHolder(int descriptor) {
  std::array<char, kMaxHolderBytes> bytes{};
  const ssize_t count = pread(descriptor, bytes.data(), bytes.size(), 0);
  // The line goes to a terminal, so it ends at the first control character.
  const auto end = std::find_if(bytes.begin(), bytes.begin() + std::max<ssize_t>(count, 0),
                                [](char c) { return c < ' ' || c > '~'; });
  return end == bytes.begin() ? "another process" : std::string(bytes.begin(), end);
}

// Overwrites in place, which needs no free space. Failing that, the holder stays nameless: a full
// disk must not keep out the process that could empty it.
void WriteHolder(int descriptor) {
  utsname system{};
  uname(&system);
  const std::string line = fmt::format("process {} ({}) on {}\n", getpid(),
                                       Quoted(program_invocation_short_name), system.nodename);
  const ssize_t count = pwrite(descriptor, line.data(), line.size(), 0);
  std::ignore = ftruncate(descriptor, std::max<ssize_t>(count, 0));
}

}  // namespace

Result<std::unique_ptr<DirectoryLock>> DirectoryLock::Acquire(const std::string& directory) {
  const std::string path = directory + "/LOCK";
  const std::string failure = "cannot lock " + path;
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) return SystemError(errno, failure);
  std::unique_ptr<DirectoryLock> lock(new DirectoryLock(descriptor));
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return SystemError(errno, failure);
    return Fail(Code::kUnavailable, "{} is in use by {}", directory, ReadHolder(descriptor));
  }
  WriteHolder(descriptor);
  return lock;
}

DirectoryLock::~DirectoryLock() { close(descriptor_); }

}  // namespace stele
