#include "store/local_store.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "base/errors.h"
#include "store/durable_directories.h"

namespace stele {
namespace {

constexpr size_t kWriteBytes = size_t{1} << 20;

// REQUIRES: `alignment` is a power of two.
size_t RoundUp(size_t count, size_t alignment) {
  return (count + alignment - 1) & ~(alignment - 1);
}

// Empties `buffer`, and returns an aligned address in it with room for `count` bytes.
char* AlignedRoom(Buffer& buffer, size_t count, size_t alignment) {
  buffer.Clear();
  char* room = buffer.Room(count + alignment - 1);
  const auto address = reinterpret_cast<uintptr_t>(room);
  return room + (RoundUp(address, alignment) - address);
}

class LocalReader final : public ObjectReader {
 public:
  LocalReader(std::unique_ptr<File> file, std::string path, uint64_t size)
      : file_(std::move(file)), path_(std::move(path)), size_(size) {}

  uint64_t size() const override { return size_; }

  Result<std::string_view> Read(uint64_t offset, size_t length, Buffer& scratch) const override {
    if (offset > size_ || length > size_ - offset) return TooShort(path_, offset, length);
    const size_t alignment = file_->alignment();
    const size_t lead = offset & (alignment - 1);
    const size_t span = RoundUp(lead + length, alignment);
    char* into = AlignedRoom(scratch, span, alignment);
    STELE_ASSIGN_OR_RETURN(const size_t count, file_->Read(offset - lead, {into, span}));
    if (count < lead + length) return TooShort(path_, offset, length);
    scratch.EndAt(into + lead + length);
    return std::string_view(into + lead, length);
  }

  std::optional<std::string_view> ReadAtOnce(uint64_t offset, size_t length,
                                             Buffer& scratch) const override {
    char* into = AlignedRoom(scratch, length, 1);
    if (!file_->ReadAtOnce(offset, {into, length})) return std::nullopt;
    scratch.EndAt(into + length);
    return scratch.view();
  }

  bool is_read_ahead() const override { return file_->alignment() == 1; }

 private:
  const std::unique_ptr<File> file_;
  const std::string path_;
  const uint64_t size_;
};

class LocalWriter final : public ObjectWriter {
 public:
  LocalWriter(FileSystem& fs, FailurePoints& failures, std::unique_ptr<File> file, std::string path)
      : fs_(fs),
        failures_(failures),
        file_(std::move(file)),
        path_(std::move(path)),
        chunk_(AlignedRoom(memory_, kWriteBytes, file_->alignment())) {}

  ~LocalWriter() override {
    // Gives the space back at once, as the disk may be full. The collector gets what this misses.
    if (!finished_) static_cast<void>(fs_.Remove(path_));
  }

  Status Append(std::string_view bytes) override {
    while (!bytes.empty() && status_.ok()) {
      const std::string_view part = bytes.substr(0, kWriteBytes - chunk_bytes_);
      StoreBytes(chunk_ + chunk_bytes_, part);
      chunk_bytes_ += part.size();
      bytes.remove_prefix(part.size());
      if (chunk_bytes_ == kWriteBytes) status_ = WriteFullChunk();
    }
    return status_;
  }

  Status Finish() override {
    if (status_.ok()) status_ = WriteRestAndSync();
    finished_ = status_.ok();
    return status_;
  }

 private:
  Status Write(size_t count) {
    STELE_RETURN_IF_ERROR(failures_.Reach(FailurePoint::kFileWrite).WithContext(path_));
    return file_->Write(offset_, {chunk_, count});
  }

  Status WriteFullChunk() {
    STELE_RETURN_IF_ERROR(Write(kWriteBytes));
    chunk_bytes_ = 0;
    offset_ += kWriteBytes;
    return file_->StartWriteback(offset_ - kWriteBytes, kWriteBytes);
  }

  Status WriteRestAndSync() {
    const size_t padded = RoundUp(chunk_bytes_, file_->alignment());
    std::memset(chunk_ + chunk_bytes_, 0, padded - chunk_bytes_);
    STELE_RETURN_IF_ERROR(Write(padded));
    if (padded != chunk_bytes_) STELE_RETURN_IF_ERROR(file_->Truncate(offset_ + chunk_bytes_));
    STELE_RETURN_IF_ERROR(failures_.Reach(FailurePoint::kFileSync).WithContext(path_));
    STELE_RETURN_IF_ERROR(file_->Sync());
    return fs_.SyncDirectory(ParentPath(path_));
  }

  FileSystem& fs_;
  FailurePoints& failures_;
  const std::unique_ptr<File> file_;
  const std::string path_;
  Buffer memory_;
  char* const chunk_;  // In `memory_`.
  size_t chunk_bytes_ = 0;
  uint64_t offset_ = 0;  // Where the chunk goes.
  Status status_;        // The first failure is final.
  bool finished_ = false;
};

class LocalStore final : public Store {
 public:
  LocalStore(FileSystem& fs, std::string root, bool direct_io, FailurePoints& failures)
      : fs_(fs), root_(std::move(root)), direct_io_(direct_io), failures_(failures) {}

  Result<std::unique_ptr<ObjectReader>> Open(const std::string& name) override {
    std::string path = PathOf(name);
    STELE_ASSIGN_OR_RETURN(auto file, fs_.Open(path, OpenMode::kRead, direct_io_));
    STELE_ASSIGN_OR_RETURN(const uint64_t size, file->Size());
    return std::make_unique<LocalReader>(std::move(file), std::move(path), size);
  }

  Result<std::unique_ptr<ObjectWriter>> Create(const std::string& name) override {
    std::string path = PathOf(name);
    const std::lock_guard lock(mutex_);
    STELE_RETURN_IF_ERROR(directories_.MakeFor(path));
    STELE_ASSIGN_OR_RETURN(auto file, fs_.Open(path, OpenMode::kCreate, direct_io_));
    return std::make_unique<LocalWriter>(fs_, failures_, std::move(file), std::move(path));
  }

  Result<std::vector<ObjectInfo>> List(const std::string& prefix) override {
    std::vector<ObjectInfo> objects;
    STELE_RETURN_IF_ERROR(Walk(prefix, objects));
    std::ranges::sort(objects, {}, &ObjectInfo::name);
    return objects;
  }

  Status Delete(const std::string& name) override {
    const std::string path = PathOf(name);
    STELE_RETURN_IF_ERROR(RemoveIfPresent(fs_, path));
    // A directory goes with its last object, or dropped tables would slow every listing.
    const std::string directory = ParentPath(path);
    const std::lock_guard lock(mutex_);
    if (directory.size() > root_.size() && fs_.Remove(directory).ok()) {
      directories_.Forget(directory);
    }
    return {};
  }

 private:
  std::string PathOf(const std::string& name) const { return root_ + '/' + name; }

  Status Walk(const std::string& prefix, std::vector<ObjectInfo>& objects) {
    STELE_ASSIGN_OR_RETURN(const auto entries, ListIfPresent(fs_, PathOf(prefix)));
    for (const DirectoryEntry& entry : entries) {
      if (entry.is_directory) {
        STELE_RETURN_IF_ERROR(Walk(prefix + entry.name + '/', objects));
      } else {
        objects.push_back({prefix + entry.name, entry.bytes});
      }
    }
    return {};
  }

  FileSystem& fs_;
  const std::string root_;
  const bool direct_io_;
  FailurePoints& failures_;
  std::mutex mutex_;  // Also keeps a directory from going while a file is made in it.
  DurableDirectories directories_{fs_, root_};
};

}  // namespace

Result<std::unique_ptr<Store>> OpenLocalStore(FileSystem& fs, std::string root, bool direct_io,
                                              FailurePoints& failures) {
  if (root.empty()) return Invalid("the store's directory has no name");
  return std::make_unique<LocalStore>(fs, std::move(root), direct_io, failures);
}

}  // namespace stele
