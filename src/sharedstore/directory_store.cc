#include "sharedstore/directory_store.h"

#include <mutex>

#include "base/errors.h"
#include "store/durable_directories.h"
#include "store/local_store.h"

namespace stele {
namespace {

class DirectoryStore final : public SharedStore {
 public:
  DirectoryStore(FileSystem& fs, const std::string& root, std::unique_ptr<Store> local)
      : SharedStore("file://" + root), fs_(fs), root_(root), local_(std::move(local)) {}

  Result<std::unique_ptr<ObjectReader>> Open(const std::string& name) override {
    return local_->Open(name);
  }
  Result<std::unique_ptr<ObjectWriter>> Create(const std::string& name) override {
    return local_->Create(name);
  }
  Result<std::vector<ObjectInfo>> List(const std::string& prefix) override {
    return local_->List(prefix);
  }
  // An emptied directory stays, since other processes remember having made it durable.
  Status Delete(const std::string& name) override { return RemoveIfPresent(fs_, PathOf(name)); }

 private:
  std::string PathOf(const std::string& name) const { return root_ + '/' + name; }

  Status PutUnlessPresent(const std::string& name, std::string_view bytes) override {
    const std::string staged = PathOf(NewStagingName());
    const std::string path = PathOf(name);
    {
      const std::lock_guard lock(mutex_);
      STELE_RETURN_IF_ERROR(directories_.MakeFor(staged));
      STELE_RETURN_IF_ERROR(directories_.MakeFor(path));
    }
    Status status = WriteSynced(staged, bytes);
    if (status.ok()) status = fs_.Link(staged, path);
    static_cast<void>(fs_.Remove(staged));
    // A rival may have linked its file and not yet synced the name.
    if (status.ok() || status.code() == Code::kAlreadyExists) {
      STELE_RETURN_IF_ERROR(fs_.SyncDirectory(ParentPath(path)));
    }
    return status;
  }

  Status WriteSynced(const std::string& path, std::string_view bytes) {
    STELE_ASSIGN_OR_RETURN(const auto file, fs_.Open(path, OpenMode::kCreate, /*direct=*/false));
    STELE_RETURN_IF_ERROR(file->Write(0, bytes));
    return file->Sync();
  }

  FileSystem& fs_;
  const std::string root_;
  const std::unique_ptr<Store> local_;
  std::mutex mutex_;
  DurableDirectories directories_{fs_, root_};
};

}  // namespace

Result<std::unique_ptr<SharedStore>> OpenDirectoryStore(const std::string& root,
                                                        const SharedStoreOptions& options) {
  STELE_ASSIGN_OR_RETURN(auto local,
                         OpenLocalStore(options.fs, root, /*direct_io=*/false, options.failures));
  return std::make_unique<DirectoryStore>(options.fs, root, std::move(local));
}

}  // namespace stele
