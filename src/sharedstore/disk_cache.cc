#include "sharedstore/disk_cache.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <condition_variable>
#include <map>
#include <mutex>

#include "sharedstore/claim.h"
#include "sharedstore/disk_cache_file.h"
#include "sharedstore/disk_cache_index.h"
#include "store/directory_lock.h"

namespace stele::disk_cache {
namespace {

using Object = Index::Object;
using Use = Index::Use;

constexpr uint64_t kLeastCapacity = 4 * kSlotBytes;
// Only a scan or a compaction reads this far ahead.
constexpr size_t kBulkReadBytes = 128 << 10;
constexpr uint64_t kMostChunksPerFetch = 32;
// After so many faults with no hit between them, only one chunk in so many is given to the disk.
// Other misses then fetch no more than they need.
constexpr uint64_t kFaultsOfABadDisk = 8;
constexpr uint64_t kChunksPerTrial = 64;

// A read of whole chunks from the store, which everyone who misses them meanwhile waits for.
struct Fetch {
  uint64_t offset = 0;
  Buffer memory;
  std::optional<Result<std::string_view>> bytes;
  std::condition_variable done;
};

class DiskCache final : public Store {
 public:
  DiskCache(Store& store, FileSystem& fs, std::string directory,
            std::unique_ptr<DirectoryLock> lock, std::unique_ptr<File> file, uint64_t slots,
            std::function<void(std::string_view)> warn)
      : store_(store),
        fs_(fs),
        directory_(std::move(directory)),
        lock_(std::move(lock)),
        warn_(std::move(warn)),
        file_(std::move(file)),
        index_(slots) {}

  ~DiskCache() override {
    if (marked_) Report(SaveIndex());
  }

  Result<std::unique_ptr<ObjectReader>> Open(const std::string& name) override {
    STELE_ASSIGN_OR_RETURN(auto source, store_.Open(name));
    Start();
    const std::lock_guard lock(mutex_);
    Index::ObjectRef object = index_.Open(name, source->size());
    return std::make_unique<Reader>(*this, std::move(object), std::move(source));
  }

  Result<std::unique_ptr<ObjectWriter>> Create(const std::string& name) override {
    STELE_ASSIGN_OR_RETURN(auto target, store_.Create(name));
    Start();
    const std::lock_guard lock(mutex_);
    return std::make_unique<Writer>(*this, index_.Create(name), std::move(target));
  }

  Result<std::vector<ObjectInfo>> List(const std::string& prefix) override {
    return store_.List(prefix);
  }

  Status Delete(const std::string& name) override {
    STELE_RETURN_IF_ERROR(store_.Delete(name));
    Start();
    const std::lock_guard lock(mutex_);
    index_.Drop(name);
    return {};
  }

 private:
  struct Reader final : ObjectReader {
    Reader(DiskCache& owner, Index::ObjectRef opened, std::unique_ptr<ObjectReader> original)
        : cache(owner), object(std::move(opened)), source(std::move(original)) {}

    ~Reader() override {
      const std::lock_guard lock(cache.mutex_);
      cache.index_.Close(*object);
    }

    uint64_t size() const override { return source->size(); }

    Result<std::string_view> Read(uint64_t offset, size_t length, Buffer& scratch) const override {
      if (offset > size() || length > size() - offset) return source->Read(offset, length, scratch);
      const Use use = length < kBulkReadBytes ? Use::kSmall : Use::kBulk;
      scratch.Clear();
      while (scratch.size() < length) {
        const uint64_t from = offset + scratch.size();
        const size_t left = length - scratch.size();
        if (cache.ReadCached(*this, from, left, use, scratch)) continue;
        STELE_RETURN_IF_ERROR(cache.ReadMissing(*this, from, left, use, scratch));
      }
      return scratch.view();
    }

    DiskCache& cache;
    const Index::ObjectRef object;
    const std::unique_ptr<ObjectReader> source;
  };

  class Writer final : public ObjectWriter {
   public:
    Writer(DiskCache& cache, Index::ObjectRef object, std::unique_ptr<ObjectWriter> target)
        : cache_(cache), object_(std::move(object)), target_(std::move(target)) {}

    ~Writer() override {
      const std::lock_guard lock(cache_.mutex_);
      if (!published_) cache_.index_.Drop(*object_);
    }

    Status Append(std::string_view bytes) override {
      if (status_.ok()) status_ = target_->Append(bytes);
      while (status_.ok() && !bytes.empty()) {
        const std::string_view part = bytes.substr(0, kChunkBytes - chunk_.size());
        chunk_.Append(part);
        bytes.remove_prefix(part.size());
        if (chunk_.size() == kChunkBytes) KeepChunk();
      }
      return status_;
    }

    Status Finish() override {
      if (status_.ok()) status_ = target_->Finish();
      if (!status_.ok() || published_) return status_;
      if (!chunk_.empty()) KeepChunk();
      const std::lock_guard lock(cache_.mutex_);
      cache_.index_.Publish(object_, offset_);
      published_ = true;
      return {};
    }

   private:
    void KeepChunk() {
      if (cache_.WantsChunk()) cache_.Keep(*object_, offset_, chunk_.view(), Use::kBulk);
      offset_ += chunk_.size();
      chunk_.Clear();
    }

    DiskCache& cache_;
    const Index::ObjectRef object_;
    const std::unique_ptr<ObjectWriter> target_;
    Buffer chunk_;
    uint64_t offset_ = 0;  // Of `chunk_`.
    Status status_;        // The first failure is final.
    bool published_ = false;
  };

  // Appends the start of the range to `out`, unless that is a miss.
  bool ReadCached(const Reader& reader, uint64_t offset, size_t length, Use use, Buffer& out) {
    Object& object = *reader.object;
    const uint64_t chunk = offset / kChunkBytes;
    std::unique_lock lock(mutex_);
    const std::optional<Index::Place> place = index_.Find(object, chunk, use);
    if (!place) return false;
    lock.unlock();
    const Status read = file_.Read(place->slot, object.seed, reader.size(), offset,
                                   std::min(length, kChunkBytes - offset % kChunkBytes), out);
    if (read.ok()) {
      if (faults_since_hit_ != 0) faults_since_hit_ = 0;
      return true;
    }
    lock.lock();
    // If it is gone, the disk is not at fault: the slot was reused during the read.
    const bool removed = index_.Remove(object, chunk, *place);
    lock.unlock();
    if (removed) Report(read);
    return false;
  }

  // Appends the start of the range to `out`, or nothing if that has just been cached.
  Status ReadMissing(const Reader& reader, uint64_t offset, size_t length, Use use, Buffer& out) {
    Object& object = *reader.object;
    const uint64_t first = offset / kChunkBytes;
    std::unique_lock lock(mutex_);
    if (object.chunks.contains(first)) return {};
    if (const auto found = fetches_.find({&object, first}); found != fetches_.end()) {
      const std::shared_ptr<Fetch> fetch = found->second;
      fetch->done.wait(lock, [&] { return fetch->bytes.has_value(); });
      lock.unlock();
      return Copy(*fetch, offset, length, out);
    }
    if (!WantsChunk()) {
      lock.unlock();
      Buffer scratch;
      STELE_ASSIGN_OR_RETURN(const auto bytes, reader.source->Read(offset, length, scratch));
      out.Append(bytes);
      return {};
    }

    const auto fetch = std::make_shared<Fetch>();
    fetch->offset = first * kChunkBytes;
    uint64_t end = first;
    while (end * kChunkBytes < offset + length && end - first < kMostChunksPerFetch &&
           !object.chunks.contains(end) && fetches_.try_emplace({&object, end}, fetch).second) {
      ++end;
    }
    lock.unlock();
    const Result<std::string_view> bytes = reader.source->Read(
        fetch->offset, std::min(end * kChunkBytes, reader.size()) - fetch->offset, fetch->memory);
    lock.lock();
    fetch->bytes = bytes;
    lock.unlock();
    fetch->done.notify_all();
    for (size_t at = 0; bytes.ok() && at < bytes->size(); at += kChunkBytes) {
      Keep(object, fetch->offset + at, bytes->substr(at, kChunkBytes), use);
    }
    lock.lock();
    for (uint64_t chunk = first; chunk < end; ++chunk) fetches_.erase({&object, chunk});
    lock.unlock();
    return Copy(*fetch, offset, length, out);
  }

  static Status Copy(const Fetch& fetch, uint64_t offset, size_t length, Buffer& out) {
    STELE_CHECK(fetch.bytes.has_value());
    STELE_ASSIGN_OR_RETURN(const std::string_view bytes, *fetch.bytes);
    out.Append(bytes.substr(offset - fetch.offset, length));
    return {};
  }

  bool WantsChunk() {
    return faults_since_hit_ < kFaultsOfABadDisk || ++chunks_offered_ % kChunksPerTrial == 0;
  }

  void Keep(Object& object, uint64_t offset, std::string_view chunk, Use use) {
    std::unique_lock lock(mutex_);
    const std::optional<uint64_t> slot = index_.Reserve();
    if (!slot) return;
    lock.unlock();
    const Status written = file_.Write(*slot, object.seed, offset, chunk);
    Report(written);
    lock.lock();
    if (written.ok()) {
      index_.Insert(object, offset / kChunkBytes, *slot, use);
    } else {
      index_.Reject(*slot);
    }
  }

  void Report(const Status& status) {
    if (status.ok()) return;
    ++faults_since_hit_;
    if (const uint64_t count = ++faults_; std::has_single_bit(count) && warn_) {
      warn_(fmt::format("fault {} of the disk cache in {}, which loses no data: {}", count,
                        directory_, status.message()));
    }
  }

  // It waits for the first use, since until then the store may be down, or have no mark.
  void Start() {
    const std::lock_guard lock(start_mutex_);
    if (std::exchange(started_, true)) return;
    const Result<std::string> mark = ReadObject(store_, kMarkName);
    marked_ = mark.ok();
    const Result<std::string> saved = ReadIndex();
    if (saved.status().code() != Code::kNotFound) Report(saved.status());
    // After a crash it would be out of date, which is safe but would look like damage.
    Report(RemoveIfPresent(fs_, IndexPath()));
    Report(file_.KeepSlots(marked_ ? index_.Load(*mark, saved.ok() ? *saved : "") : 0));
  }

  std::string IndexPath() const { return directory_ + "/cache-index"; }

  Result<std::string> ReadIndex() {
    STELE_ASSIGN_OR_RETURN(const auto file, fs_.Open(IndexPath(), OpenMode::kRead, false));
    STELE_ASSIGN_OR_RETURN(const uint64_t size, file->Size());
    std::string bytes(size, '\0');
    STELE_RETURN_IF_ERROR(file->Read(0, bytes).status());
    return bytes;
  }

  Status SaveIndex() {
    STELE_ASSIGN_OR_RETURN(const auto file, fs_.Open(IndexPath(), OpenMode::kCreate, false));
    return file->Write(0, index_.Save());
  }

  Store& store_;
  FileSystem& fs_;
  const std::string directory_;
  const std::unique_ptr<DirectoryLock> lock_;
  const std::function<void(std::string_view)> warn_;
  ChunkFile file_;
  std::atomic<uint64_t> faults_ = 0;
  std::atomic<uint64_t> faults_since_hit_ = 0;
  std::atomic<uint64_t> chunks_offered_ = 0;

  std::mutex start_mutex_;
  bool started_ = false;
  bool marked_ = false;

  std::mutex mutex_;  // Never held during I/O.
  Index index_;
  std::map<std::pair<const Object*, uint64_t>, std::shared_ptr<Fetch>> fetches_;  // By chunk.
};

Result<std::unique_ptr<Store>> Open(Store& store, FileSystem& fs, std::string directory,
                                    uint64_t capacity, std::function<void(std::string_view)> warn) {
  if (directory.empty()) return Invalid("its directory has no name");
  if (capacity < kLeastCapacity) {
    return Invalid("it needs at least {} bytes, and was given {}", kLeastCapacity, capacity);
  }
  STELE_RETURN_IF_ERROR(MakeDurableDirectory(fs, directory));
  STELE_ASSIGN_OR_RETURN(auto lock, DirectoryLock::Acquire(directory));
  const std::string path = directory + "/cache-chunks";
  Result<std::unique_ptr<File>> file = fs.Open(path, OpenMode::kWrite, false);
  if (file.status().code() == Code::kNotFound) file = fs.Open(path, OpenMode::kCreate, false);
  STELE_RETURN_IF_ERROR(file.status());
  return std::make_unique<DiskCache>(store, fs, std::move(directory), std::move(lock),
                                     *std::move(file), capacity / kSlotBytes, std::move(warn));
}

}  // namespace
}  // namespace stele::disk_cache

namespace stele {

Result<std::unique_ptr<Store>> NewDiskCache(Store& store, FileSystem& fs, std::string directory,
                                            uint64_t capacity,
                                            std::function<void(std::string_view)> warn) {
  auto cache = disk_cache::Open(store, fs, std::move(directory), capacity, std::move(warn));
  STELE_RETURN_IF_ERROR(cache.status().WithContext("cannot open the disk cache"));
  return cache;
}

}  // namespace stele
