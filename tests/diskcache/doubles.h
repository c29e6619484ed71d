// A store and a disk that count what is asked of them, and misbehave on demand.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>

#include "store/file_system.h"
#include "store/store.h"

namespace stele::test {

class CountingStore final : public Store {
 public:
  Result<std::unique_ptr<ObjectReader>> Open(const std::string& name) override {
    const std::lock_guard lock(mutex_);
    if (!objects_.contains(name)) return Fail(Code::kNotFound, "{} is missing", name);
    return std::make_unique<Reader>(*this, objects_[name]);
  }
  Result<std::unique_ptr<ObjectWriter>> Create(const std::string& name) override {
    return std::make_unique<Writer>(*this, name);
  }
  Result<std::vector<ObjectInfo>> List(const std::string& /*prefix*/) override {
    const std::lock_guard lock(mutex_);
    std::vector<ObjectInfo> listed;
    listed.reserve(objects_.size());
    for (const auto& [name, bytes] : objects_) listed.push_back({name, bytes->size()});
    return listed;
  }
  Status Delete(const std::string& name) override {
    const std::lock_guard lock(mutex_);
    objects_.erase(name);
    return {};
  }

  std::atomic<size_t> reads = 0;
  std::atomic<size_t> bytes_read = 0;
  std::function<Status()> before_read = [] { return Status(); };

 private:
  using Bytes = std::shared_ptr<const std::string>;

  struct Reader final : ObjectReader {
    Reader(CountingStore& owner, Bytes held) : store(owner), bytes(std::move(held)) {}
    uint64_t size() const override { return bytes->size(); }
    Result<std::string_view> Read(uint64_t offset, size_t length, Buffer& scratch) const override {
      ++store.reads;
      store.bytes_read += length;
      STELE_RETURN_IF_ERROR(store.before_read());
      if (offset > size() || length > size() - offset) return TooShort("it", offset, length);
      scratch.Clear();
      scratch.Append("not at the start");
      scratch.Append(std::string_view(*bytes).substr(offset, length));
      return scratch.view().substr(scratch.size() - length);
    }
    CountingStore& store;
    Bytes bytes;
  };

  struct Writer final : ObjectWriter {
    Writer(CountingStore& owner, std::string chosen) : store(owner), name(std::move(chosen)) {}
    Status Append(std::string_view more) override {
      *bytes += more;
      return {};
    }
    Status Finish() override {
      const std::lock_guard lock(store.mutex_);
      if (store.objects_.emplace(name, bytes).second) return {};
      return Fail(Code::kAlreadyExists, "{} exists", name);
    }
    CountingStore& store;
    std::string name;
    std::shared_ptr<std::string> bytes = std::make_shared<std::string>();
  };

  std::mutex mutex_;
  std::map<std::string, Bytes> objects_;
};

enum class DiskFault : uint8_t {
  kNone,
  kReadsFail,
  kReadsFlipABit,
  kWritesFail,
  kWritesAreLost,
  kWritesAreTorn,
  kWritesGoAstray,
};

// The real disk, since a cache locks its directory there.
class FaultyDisk final : public FileSystem {
 public:
  Result<std::unique_ptr<File>> Open(const std::string& path, OpenMode mode, bool direct) override {
    STELE_ASSIGN_OR_RETURN(auto file, real_->Open(path, mode, direct));
    return std::make_unique<FaultyFile>(*this, std::move(file));
  }
  Status Rename(const std::string& from, const std::string& to) override {
    return real_->Rename(from, to);
  }
  Status Link(const std::string& from, const std::string& to) override {
    return real_->Link(from, to);
  }
  Status Remove(const std::string& path) override { return real_->Remove(path); }
  Status MakeDirectory(const std::string& path) override { return real_->MakeDirectory(path); }
  Status SyncDirectory(const std::string& /*path*/) override { return {}; }
  Result<std::vector<DirectoryEntry>> List(const std::string& path) override {
    return real_->List(path);
  }

  std::atomic<DiskFault> fault = DiskFault::kNone;
  std::atomic<uint64_t> full_at = UINT64_MAX;
  std::atomic<size_t> reads = 0;
  std::atomic<size_t> bytes_read = 0;

 private:
  struct FaultyFile final : File {
    FaultyFile(FaultyDisk& owner, std::unique_ptr<File> opened)
        : disk(owner), real(std::move(opened)) {}
    size_t alignment() const override { return 1; }
    Result<uint64_t> Size() const override { return real->Size(); }
    Status Truncate(uint64_t size) override { return real->Truncate(size); }
    Status StartWriteback(uint64_t /*offset*/, uint64_t /*length*/) override { return {}; }
    Status Sync() override { return {}; }

    Result<size_t> Read(uint64_t offset, std::span<char> into) const override {
      const size_t noise = 7919 * ++disk.reads;
      disk.bytes_read += into.size();
      if (disk.fault == DiskFault::kReadsFail) return Fail(Code::kIoError, "cannot read");
      Result<size_t> count = real->Read(offset, into);
      if (disk.fault == DiskFault::kReadsFlipABit && !into.empty()) into[noise % into.size()] ^= 4;
      return count;
    }

    Status Write(uint64_t offset, std::string_view bytes) override {
      if (offset + bytes.size() > disk.full_at) return Fail(Code::kIoError, "the disk is full");
      switch (disk.fault) {
        case DiskFault::kWritesFail:
          return Fail(Code::kIoError, "cannot write");
        case DiskFault::kWritesAreLost:
          return {};
        case DiskFault::kWritesAreTorn:
          return real->Write(offset, bytes.substr(0, bytes.size() / 2));
        case DiskFault::kWritesGoAstray:
          return real->Write(offset ^ (256 << 10), bytes);
        default:
          return real->Write(offset, bytes);
      }
    }

    FaultyDisk& disk;
    std::unique_ptr<File> real;
  };

  const std::unique_ptr<FileSystem> real_ = NewPosixFileSystem();
};

}  // namespace stele::test
