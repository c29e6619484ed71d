#include "bulk/spill_place.h"

#include "base/errors.h"
#include "base/guid.h"

namespace stele::bulk {
namespace {

class TemporaryScratch final : public index::Scratch {
 public:
  TemporaryScratch(const SpillPlace& place, std::unique_ptr<File> file)
      : place_(place), file_(std::move(file)) {}

  Status Append(std::string_view bytes) override {
    return place_.Explained(file_->Write(std::exchange(bytes_, bytes_ + bytes.size()), bytes));
  }
  Result<std::unique_ptr<ObjectReader>> Open() override { return std::make_unique<Reader>(*this); }

 private:
  class Reader final : public ObjectReader {
   public:
    explicit Reader(const TemporaryScratch& owner) : owner_(owner) {}

    uint64_t size() const override { return owner_.bytes_; }
    Result<std::string_view> Read(uint64_t offset, size_t length, Buffer& scratch) const override {
      scratch.Clear();
      char* const start = scratch.Room(length);
      STELE_ASSIGN_OR_RETURN(const size_t count, owner_.file_->Read(offset, {start, length}));
      if (count == length) return std::string_view(start, length);
      return TooShort("a temporary file in " + Quoted(owner_.place_.directory), offset, length);
    }

   private:
    const TemporaryScratch& owner_;
  };

  const SpillPlace& place_;
  const std::unique_ptr<File> file_;
  uint64_t bytes_ = 0;
};

}  // namespace

Result<std::unique_ptr<File>> SpillPlace::NewFile() const {
  const std::string path = fmt::format("{}/stele-sort-{}", directory, NewGuid());
  Result<std::unique_ptr<File>> file = files.Open(path, OpenMode::kCreate, false);
  STELE_RETURN_IF_ERROR(Explained(file.ok() ? files.Remove(path) : file.status()));
  return file;
}

Result<std::unique_ptr<index::Scratch>> SpillPlace::NewScratch() const {
  STELE_ASSIGN_OR_RETURN(std::unique_ptr<File> file, NewFile());
  return std::make_unique<TemporaryScratch>(*this, std::move(file));
}

Status SpillPlace::Explained(const Status& status) const {
  if (status.ok()) return status;
  return status.WithContext(fmt::format(
      "the records do not fit in memory, and the temporary directory {} cannot take them",
      Quoted(directory)));
}

}  // namespace stele::bulk
