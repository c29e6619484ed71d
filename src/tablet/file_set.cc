#include "tablet/file_set.h"

#include "base/errors.h"

namespace stele {
namespace {

class StoredScratch final : public index::Scratch {
 public:
  StoredScratch(Store& store, FileSet::NewFile file) : store_(store), file_(std::move(file)) {}

  Status Append(std::string_view bytes) override { return file_.writer->Append(bytes); }
  Result<std::unique_ptr<ObjectReader>> Open() override {
    STELE_RETURN_IF_ERROR(file_.writer->Finish());
    return store_.Open(file_.name);
  }

 private:
  Store& store_;
  const FileSet::NewFile file_;
};

}  // namespace

class FileSet::Pin {
 public:
  Pin(FileSet& set, std::string name) : set_(set), name_(std::move(name)) {}
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin() {
    file_.reset();
    {
      const std::lock_guard lock(set_.mutex_);
      const auto found = set_.pins_.find(name_);
      // Someone may have pinned the name again meanwhile.
      if (found != set_.pins_.end() && found->second.expired()) set_.pins_.erase(found);
    }
    set_.on_release_();
  }

  Result<const CellFile*> Open(uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    if (file_ == nullptr) {
      STELE_ASSIGN_OR_RETURN(
          file_, CellFile::Open(set_.store_, set_.cache_, name_, bytes, &set_.helper_reads_));
    }
    return file_.get();
  }

 private:
  FileSet& set_;
  const std::string name_;
  std::mutex mutex_;
  std::unique_ptr<CellFile> file_;
};

std::shared_ptr<FileSet::Pin> FileSet::PinName(const std::string& name) {
  const std::lock_guard lock(mutex_);
  std::weak_ptr<Pin>& known = pins_[name];
  std::shared_ptr<Pin> pin = known.lock();
  if (pin == nullptr) known = pin = std::make_shared<Pin>(*this, name);
  return pin;
}

Result<FileSet::NewFile> FileSet::Create(TableId table, TabletId tablet) {
  NewFile file;
  {
    const std::lock_guard lock(naming_mutex_);
    if (incarnation_ == 0) {
      STELE_ASSIGN_OR_RETURN(incarnation_, records_.NewIds(1));
    }
    file.name = fmt::format("{}{}/{}-{}-{}.cell", kCellFilePrefix, table, tablet, incarnation_,
                            ++files_named_);
  }
  file.pin = PinName(file.name);
  STELE_ASSIGN_OR_RETURN(file.writer, store_.Create(file.name));
  return file;
}

Result<std::unique_ptr<index::Scratch>> FileSet::CreateScratch(TableId table, TabletId tablet) {
  STELE_ASSIGN_OR_RETURN(NewFile file, Create(table, tablet));
  return std::make_unique<StoredScratch>(store_, std::move(file));
}

Result<std::shared_ptr<const CellFile>> FileSet::Open(const std::string& name, uint64_t bytes) {
  const std::shared_ptr<Pin> pin = PinName(name);
  STELE_ASSIGN_OR_RETURN(const CellFile* file, pin->Open(bytes));
  return std::shared_ptr<const CellFile>(pin, file);
}

std::set<std::string> FileSet::Pinned() {
  const std::lock_guard lock(mutex_);
  std::set<std::string> names;
  for (const auto& [name, pin] : pins_) names.insert(names.end(), name);
  return names;
}

}  // namespace stele
