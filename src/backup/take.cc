#include "backup/take.h"

#include <algorithm>
#include <mutex>

#include "backup/names.h"
#include "backup/settings.h"
#include "base/errors.h"
#include "base/parallel.h"
#include "client/fetch_image.h"
#include "client/image_copy.h"
#include "client/snapshot_leases.h"
#include "service/snapshot_lookup.h"

namespace stele::backup {
namespace {

// A kill wastes about this much copying.
constexpr Duration kListPeriod = std::chrono::seconds(10);
constexpr int kLeaseAttempts = 5;
constexpr uint64_t kCopyAttempts = 5;
constexpr size_t kFootersAtOnce = 16;

// A digest and a size.
using Content = std::pair<uint64_t, uint64_t>;

// The files that a run has settled on, as others can see them. Thread-safe.
class RunningList {
 public:
  RunningList(const Location& location, std::string run)
      : location_(location), list_{FileList::Kind::kRunning, std::move(run)} {}

  const std::string& run() const { return list_.run; }
  void Add(const StoredFile& file) {
    const std::lock_guard lock(files_mutex_);
    files_.insert(file);
  }

  Status Store() {
    const std::lock_guard turn(mutex_);
    if (ended_) return {};
    {
      const std::lock_guard lock(files_mutex_);
      list_.files = files_;
    }
    const int64_t now_millis = location_.clock().WallNanos() / 1'000'000;
    list_.written_millis = std::max(now_millis, list_.written_millis + 1);
    STELE_RETURN_IF_ERROR(location_.Put(list_));
    DeleteStored();
    stored_ = list_.Name();
    return {};
  }

  void End() {
    const std::lock_guard turn(mutex_);
    ended_ = true;
    DeleteStored();
  }

 private:
  void DeleteStored() {
    if (!stored_.empty()) (void)location_.store().Delete(stored_);  // Or else a pruning does.
  }

  const Location& location_;
  std::mutex files_mutex_;
  FileNames files_;
  std::mutex mutex_;
  FileList list_;
  std::string stored_;
  bool ended_ = false;
};

class Run {
 public:
  Run(AdminService& database, SnapshotService& snapshots, const Location& location,
      const BackupRequest& request, Progress& progress)
      : database_(database),
        snapshots_(snapshots),
        location_(location),
        request_(request),
        progress_(progress),
        manifest_{.source = request.source, .began_nanos = location.clock().WallNanos()},
        running_(location, NewId(manifest_.began_nanos)) {}

  Result<BackupReport> Take() {
    STELE_RETURN_IF_ERROR(AddSettings(database_, manifest_));
    STELE_RETURN_IF_ERROR(running_.Store());
    const Repeater listing("backup-list", kListPeriod, [this] { (void)running_.Store(); });
    Result<std::string> id = LeaseAndCopy();
    // The list is left only for the next run, if there are files for that to use.
    if (id.ok() || report_.copied_files == 0) running_.End();
    (void)running_.Store();
    STELE_RETURN_IF_ERROR(id.status());
    report_.backup = Summarize(*id, manifest_);
    return std::move(report_);
  }

 private:
  struct File {
    FileBytes bytes;
    uint64_t digest = 0;

    Content content() const { return {digest, bytes.size}; }
  };

  Result<std::string> LeaseAndCopy() {
    STELE_ASSIGN_OR_RETURN(const std::vector<SnapshotInfo> leased, LeaseAll());
    const SnapshotLeases leases(snapshots_, leased);
    STELE_RETURN_IF_ERROR(ReadImages(leased));
    if (!request_.full) STELE_RETURN_IF_ERROR(FindCopies());
    for (uint64_t attempt = 1; attempt <= kCopyAttempts; ++attempt) {
      STELE_RETURN_IF_ERROR(CopyTheRest(attempt));
      // Looking first too keeps a manifest from showing for a moment with its files gone.
      STELE_ASSIGN_OR_RETURN(bool is_whole, DropDoomedCopies());
      if (!is_whole) continue;
      for (const File& file : files_) manifest_.files[file.bytes.name] = copies_.at(file.content());
      std::string id = attempt == 1 ? running_.run() : NewId(manifest_.began_nanos);
      STELE_RETURN_IF_ERROR(location_.Publish(id, manifest_));
      STELE_ASSIGN_OR_RETURN(is_whole, DropDoomedCopies());
      if (is_whole) return id;
      STELE_RETURN_IF_ERROR(location_.Withdraw(id));
    }
    return Fail(Code::kConflict, "the files that are copied to {} keep being deleted",
                location_.store().url());
  }

  // A table that is renamed during the listing may be missed, and then shows in the next.
  Result<std::vector<SnapshotInfo>> LeaseAll() {
    STELE_ASSIGN_OR_RETURN(Names names, ListNames(database_));
    for (int attempt = 1;; ++attempt) {
      const bool is_last = attempt == kLeaseAttempts;
      Result<std::vector<SnapshotInfo>> leased = std::vector<SnapshotInfo>();
      if (!names.tables.empty()) {
        leased = snapshots_.Lease({names.tables.begin(), names.tables.end()});
      }
      if (is_last || leased.status().code() != Code::kNotFound) {
        STELE_RETURN_IF_ERROR(leased.status());
      }
      SnapshotLeases leases(snapshots_, leased.ok() ? *leased : std::vector<SnapshotInfo>());
      STELE_ASSIGN_OR_RETURN(Names later, ListNames(database_));
      if (leased.ok() && (is_last || std::ranges::includes(names.tables, later.tables))) {
        STELE_RETURN_IF_ERROR(ReadAttributes(names.namespaces));
        return leases.Release();
      }
      names = std::move(later);
    }
  }

  Status ReadAttributes(const std::set<std::string>& namespaces) {
    for (const std::string& path : namespaces) {
      const Result<Attributes> attributes = database_.GetNamespaceAttributes(path);
      const bool is_gone = attributes.status().code() == Code::kNotFound;
      STELE_ASSIGN_OR_RETURN(manifest_.namespaces[path], is_gone ? Attributes() : attributes);
    }
    return {};
  }

  Status ReadImages(const std::vector<SnapshotInfo>& leased) {
    std::set<std::string> seen;
    for (const SnapshotInfo& snapshot : leased) {
      STELE_ASSIGN_OR_RETURN(const TableImage image, FetchImage(snapshots_, snapshot.id));
      manifest_.images[snapshot.table] = EncodeImage(image);
      const ImageSource::Open open = ReaderOf(snapshots_, snapshot.id);
      for (const auto& [name, size] : image.Files()) {
        if (!seen.insert(name).second) continue;
        STELE_ASSIGN_OR_RETURN(files_.emplace_back().bytes, open(name, size));
      }
    }
    // Table by table, since a node keeps only a few images at hand.
    const auto read_digest = [this](size_t index) -> Status {
      STELE_ASSIGN_OR_RETURN(files_[index].digest, ReadDigest(files_[index].bytes));
      return {};
    };
    STELE_RETURN_IF_ERROR(TryUntilFailure(files_.size(), kFootersAtOnce, read_digest));
    std::ranges::stable_sort(files_, std::greater(), [](const File& f) { return f.bytes.size; });
    return {};
  }

  // Only a manifest or a list shows that a file was finished. Of two copies it takes the later,
  // since the earlier may be why there is another.
  Status FindCopies() {
    STELE_ASSIGN_OR_RETURN(auto lists, location_.Lists(FileList::Kind::kRunning));
    FileNames finished;
    for (FileList& list : lists) finished.merge(list.files);
    const auto add = [&finished](const Summary& /*backup*/, const FileNames& files) {
      finished.insert(files.begin(), files.end());
    };
    STELE_RETURN_IF_ERROR(location_.Backups(add).status());
    std::set<Content> wanted;
    for (const File& file : files_) wanted.insert(file.content());
    for (const StoredFile& file : finished) {
      if (wanted.contains({file.digest, file.bytes})) copies_[{file.digest, file.bytes}] = file;
    }
    STELE_RETURN_IF_ERROR(DropDoomedCopies().status());
    for (const auto& [content, copy] : copies_) running_.Add(copy);
    return running_.Store();
  }

  // Returns whether all were safe.
  Result<bool> DropDoomedCopies() {
    STELE_ASSIGN_OR_RETURN(auto lists, location_.Lists(FileList::Kind::kPruning));
    STELE_ASSIGN_OR_RETURN(auto present, location_.Files());
    for (const FileList& list : lists) {
      for (const StoredFile& file : list.files) present.erase(file);
    }
    return 0 == std::erase_if(copies_, [&present](const auto& copy) {
             const auto found = present.find(copy.second);
             return found == present.end() || found->second != copy.second.bytes;
           });
  }

  Status CopyTheRest(uint64_t attempt) {
    std::vector<const File*> due;
    uint64_t bytes = 0;
    for (const File& file : files_) {
      const StoredFile copy{file.digest, file.bytes.size, running_.run(), attempt};
      if (!copies_.emplace(file.content(), copy).second) continue;
      due.push_back(&file);
      bytes += file.bytes.size;
    }
    progress_.Begin("copying", bytes);
    std::mutex mutex;
    return TryUntilFailure(due.size(), request_.width, [&](size_t index) -> Status {
      const StoredFile& copy = copies_.at(due[index]->content());
      STELE_RETURN_IF_ERROR(Copy(due[index]->bytes, copy));
      running_.Add(copy);
      const std::lock_guard lock(mutex);
      ++report_.copied_files;
      report_.copied_bytes += copy.bytes;
      return {};
    });
  }

  Status Copy(const FileBytes& file, const StoredFile& copy) {
    STELE_ASSIGN_OR_RETURN(const auto writer, location_.store().Create(copy.Name()));
    const auto append = [&](uint64_t /*offset*/, std::string_view bytes, bool /*last*/) {
      progress_.done_bytes += bytes.size();
      return writer->Append(bytes);
    };
    STELE_ASSIGN_OR_RETURN(const uint64_t digest, ReadChecked(file, append));
    if (digest != copy.digest) return Corruption("{} has changed while it was read", file.name);
    return writer->Finish();
  }

  AdminService& database_;
  SnapshotService& snapshots_;
  const Location& location_;
  const BackupRequest& request_;
  Progress& progress_;
  Manifest manifest_;
  RunningList running_;
  std::vector<File> files_;  // The biggest first.
  std::map<Content, StoredFile> copies_;
  BackupReport report_;
};

}  // namespace

Result<BackupReport> TakeBackup(AdminService& database, const Location& location,
                                const BackupRequest& request, Progress& progress) {
  STELE_ASSIGN_OR_RETURN(SnapshotService* const snapshots, SnapshotsOf(database));
  return Run(database, *snapshots, location, request, progress).Take();
}

}  // namespace stele::backup
