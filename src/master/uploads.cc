#include "master/uploads.h"

#include <vector>

#include "base/errors.h"
#include "catalog/import_record.h"

namespace stele {

struct Uploads::File {
  std::mutex mutex;
  std::unique_ptr<ObjectWriter> writer;
  uint64_t bytes = 0;
  bool finished = false;
  Status failure;  // For a repeat that was waiting its turn.
};

Result<std::shared_ptr<Uploads::File>> Uploads::FileFor(const UploadPart& part) {
  const std::lock_guard lock(mutex_);
  auto slot = slots_.find({part.import, part.file});
  if (slot == slots_.end()) {
    if (part.offset != 0) {
      return Fail(Code::kUnavailable, "this node does not have the earlier parts of {}",
                  ImportFileName(part.import, part.file));
    }
    if (unfinished_ == kMaxUnfinished) {
      return Fail(Code::kOverloaded, "the node has its limit of {} uploads in progress",
                  kMaxUnfinished);
    }
    ++unfinished_;
    slot = slots_.emplace(Key(part.import, part.file), Slot{std::make_shared<File>()}).first;
  }
  slot->second.used_at = runtime_.clock.Now();
  return slot->second.file;
}

Status Uploads::Write(const UploadPart& part, File& file) {
  if (file.writer == nullptr) {
    STELE_ASSIGN_OR_RETURN(file.writer, store_.Create(ImportFileName(part.import, part.file)));
  }
  STELE_RETURN_IF_ERROR(file.writer->Append(part.bytes));
  file.bytes += part.bytes.size();
  if (!part.last) return {};
  STELE_RETURN_IF_ERROR(file.writer->Finish());
  file.finished = true;
  return runtime_.failures.Reach(FailurePoint::kImportUploaded);
}

Status Uploads::Add(const UploadPart& part) {
  if (part.bytes.size() > kMaxUploadPartBytes) return PartIsTooBig(part);
  STELE_ASSIGN_OR_RETURN(const std::shared_ptr<File> file, FileFor(part));
  const std::lock_guard turn(file->mutex);
  STELE_RETURN_IF_ERROR(file->failure);
  if (file->finished || part.offset != file->bytes) {
    const bool within =
        part.offset <= file->bytes && part.bytes.size() <= file->bytes - part.offset;
    const bool ends_it = file->finished && part.offset + part.bytes.size() == file->bytes;
    if (within && (!part.last || ends_it)) return {};
    return Invalid("{} bytes at offset {} do not fit {}, which {} {} bytes", part.bytes.size(),
                   part.offset, ImportFileName(part.import, part.file),
                   file->finished ? "ended at" : "so far has", file->bytes);
  }
  file->failure = Write(part, *file);
  if (file->failure.ok() && !file->finished) return {};

  file->writer.reset();
  const std::lock_guard lock(mutex_);
  const auto slot = slots_.find({part.import, part.file});
  if (slot != slots_.end() && slot->second.file == file) {
    --unfinished_;
    slot->second.finished = true;
    if (!file->failure.ok()) slots_.erase(slot);
  }
  return file->failure;
}

std::set<ImportId> Uploads::Imports() {
  const std::lock_guard lock(mutex_);
  std::set<ImportId> imports;
  for (const auto& [key, slot] : slots_) imports.insert(key.first);
  return imports;
}

template <typename Test>
void Uploads::DropIf(const Test& test) {
  std::vector<std::shared_ptr<File>> dropped;  // Abandoning one may wait for the store.
  const std::lock_guard lock(mutex_);
  std::erase_if(slots_, [&](const auto& entry) {
    const auto& [key, slot] = entry;
    if (!test(key.first, slot.used_at)) return false;
    unfinished_ -= slot.finished ? 0 : 1;
    dropped.push_back(slot.file);
    return true;
  });
}

void Uploads::Drop(ImportId import) {
  DropIf([import](ImportId id, Instant /*used_at*/) { return id == import; });
}

void Uploads::DropIdle(Duration limit) {
  const Instant now = runtime_.clock.Now();
  DropIf([&](ImportId /*id*/, Instant used_at) { return now - used_at >= limit; });
}

}  // namespace stele
