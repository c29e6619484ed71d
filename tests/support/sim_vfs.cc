#include "support/sim_vfs.h"

#include <sqlite3.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <tuple>
#include <utility>

#include "base/errors.h"

namespace stele::test {
namespace {

constexpr int kMaxPathBytes = 512;
constexpr int kSectorBytes = 4096;

// Lives in memory that SQLite provides.
struct OpenFile : sqlite3_file {
  FileSystem& fs;
  std::unique_ptr<File> file;
  std::string directory_to_sync;  // With the next Sync, if not empty.
};

OpenFile& Self(sqlite3_file* file) { return *static_cast<OpenFile*>(file); }
FileSystem& FsOf(sqlite3_vfs* vfs) { return *static_cast<FileSystem*>(vfs->pAppData); }

// Leaves the cause in errno, where LastError looks for it.
int CodeOf(const Status& status, int failure) {
  if (status.ok()) return SQLITE_OK;
  const bool full = status.message().ends_with(std::generic_category().message(ENOSPC));
  errno = status.code() == Code::kNotFound ? ENOENT : EIO;
  return full ? SQLITE_FULL : failure;
}

int Close(sqlite3_file* file) {
  std::destroy_at(&Self(file));
  return SQLITE_OK;
}

int Read(sqlite3_file* file, void* memory, int count, sqlite3_int64 offset) {
  const std::span into(static_cast<char*>(memory), static_cast<size_t>(count));
  const Result<size_t> got = Self(file).file->Read(static_cast<uint64_t>(offset), into);
  if (!got.ok()) return CodeOf(got.status(), SQLITE_IOERR_READ);
  std::ranges::fill(into.subspan(*got), '\0');
  return *got == into.size() ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

int Write(sqlite3_file* file, const void* memory, int count, sqlite3_int64 offset) {
  const std::string_view bytes(static_cast<const char*>(memory), static_cast<size_t>(count));
  return CodeOf(Self(file).file->Write(static_cast<uint64_t>(offset), bytes), SQLITE_IOERR_WRITE);
}

int Truncate(sqlite3_file* file, sqlite3_int64 size) {
  return CodeOf(Self(file).file->Truncate(static_cast<uint64_t>(size)), SQLITE_IOERR_TRUNCATE);
}

int Sync(sqlite3_file* file, int /*flags*/) {
  OpenFile& self = Self(file);
  const Status synced = self.file->Sync();
  if (synced.ok() && !self.directory_to_sync.empty()) {
    // The Unix VFS ignores this outcome too.
    std::ignore = self.fs.SyncDirectory(std::exchange(self.directory_to_sync, {}));
  }
  return CodeOf(synced, SQLITE_IOERR_FSYNC);
}

int FileSize(sqlite3_file* file, sqlite3_int64* size) {
  const Result<uint64_t> bytes = Self(file).file->Size();
  if (bytes.ok()) *size = static_cast<sqlite3_int64>(*bytes);
  return CodeOf(bytes.status(), SQLITE_IOERR_FSTAT);
}

int CheckReservedLock(sqlite3_file* /*file*/, int* held) {
  *held = 0;
  return SQLITE_OK;
}

constexpr sqlite3_io_methods kFileMethods = {
    .iVersion = 1,
    .xClose = Close,
    .xRead = Read,
    .xWrite = Write,
    .xTruncate = Truncate,
    .xSync = Sync,
    .xFileSize = FileSize,
    .xLock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xUnlock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xCheckReservedLock = CheckReservedLock,
    .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
    .xSectorSize = [](sqlite3_file*) { return kSectorBytes; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; },
};

int Open(sqlite3_vfs* vfs, const char* path, sqlite3_file* file, int flags, int* granted_flags) {
  file->pMethods = nullptr;
  if (path == nullptr) return SQLITE_CANTOPEN;
  FileSystem& fs = FsOf(vfs);
  const bool create = (flags & SQLITE_OPEN_CREATE) != 0;
  const OpenMode mode = (flags & SQLITE_OPEN_READWRITE) != 0 ? OpenMode::kWrite : OpenMode::kRead;
  auto opened = fs.Open(path, mode, /*direct=*/false);
  if (create && opened.status().code() == Code::kNotFound) {
    opened = fs.Open(path, OpenMode::kCreate, /*direct=*/false);
  }
  if (!opened.ok()) return CodeOf(opened.status(), SQLITE_CANTOPEN);
  const bool journal = (flags & (SQLITE_OPEN_MAIN_JOURNAL | SQLITE_OPEN_WAL)) != 0;
  new (file)
      OpenFile{{&kFileMethods}, fs, std::move(*opened), create && journal ? ParentPath(path) : ""};
  if (granted_flags != nullptr) *granted_flags = flags;
  return SQLITE_OK;
}

int Delete(sqlite3_vfs* vfs, const char* path, int sync_directory) {
  const Status removed = FsOf(vfs).Remove(path);
  if (removed.code() == Code::kNotFound) return SQLITE_IOERR_DELETE_NOENT;
  if (!removed.ok() || sync_directory == 0) return CodeOf(removed, SQLITE_IOERR_DELETE);
  return CodeOf(FsOf(vfs).SyncDirectory(ParentPath(path)), SQLITE_IOERR_DIR_FSYNC);
}

// As on Unix, an empty file counts as missing.
int Access(sqlite3_vfs* vfs, const char* path, int /*flags*/, int* present) {
  *present = 0;
  const auto file = FsOf(vfs).Open(path, OpenMode::kRead, /*direct=*/false);
  if (file.status().code() == Code::kNotFound) return SQLITE_OK;
  const Result<uint64_t> size = file.ok() ? (*file)->Size() : file.status();
  if (size.ok() && *size > 0) *present = 1;
  return CodeOf(size.status(), SQLITE_IOERR_ACCESS);
}

int FullPathname(sqlite3_vfs* /*vfs*/, const char* path, int capacity, char* full_path) {
  sqlite3_snprintf(capacity, full_path, "%s", path);
  return SQLITE_OK;
}

int LastError(sqlite3_vfs* /*vfs*/, int /*capacity*/, char* /*message*/) { return errno; }

}  // namespace

SimVfs::SimVfs(FileSystem& fs)
    : name_(fmt::format("sim-{}", static_cast<const void*>(this))),
      // Randomness, sleep and time stay those of the default VFS.
      vfs_(std::make_unique<sqlite3_vfs>(*sqlite3_vfs_find(nullptr))) {
  vfs_->szOsFile = sizeof(OpenFile);
  vfs_->mxPathname = kMaxPathBytes;
  vfs_->zName = name();
  vfs_->pAppData = &fs;
  vfs_->xOpen = Open;
  vfs_->xDelete = Delete;
  vfs_->xAccess = Access;
  vfs_->xFullPathname = FullPathname;
  vfs_->xGetLastError = LastError;
  STELE_CHECK(sqlite3_vfs_register(vfs_.get(), /*makeDflt=*/0) == SQLITE_OK);
}

SimVfs::~SimVfs() { sqlite3_vfs_unregister(vfs_.get()); }

}  // namespace stele::test
