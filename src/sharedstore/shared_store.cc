#include "sharedstore/shared_store.h"

#include <algorithm>

#include "base/errors.h"
#include "base/guid.h"

namespace stele {

std::string NewStagingName() { return std::string(kStagingPrefix) + NewGuid(); }

std::string SharedStore::UrlOf(std::string_view name) const {
  return fmt::format("{}/{}", url_, name);
}

Status SharedStore::PutIfAbsent(const std::string& name, std::string_view bytes) {
  Status status = PutUnlessPresent(name, bytes);
  if (status.code() == Code::kAlreadyExists) {
    // The refusal may answer a repeat of a request whose own reply was lost.
    const Result<Buffer> held = ReadUpTo(name, 0, bytes.size() + 1);
    if (held.ok() && held->view() != bytes)
      return Fail(Code::kAlreadyExists, "{} exists", UrlOf(name));
    status = held.status();
  }
  // No error rules out that an earlier sending, perhaps by a library, has landed or still will.
  return status.ok() ? status : Status(Code::kOutcomeUnknown, std::string(status.message()));
}

Result<Buffer> SharedStore::ReadUpTo(const std::string& name, uint64_t offset, size_t length) {
  STELE_ASSIGN_OR_RETURN(const auto reader, Open(name));
  if (offset >= reader->size()) return Buffer();
  Buffer scratch;
  length = std::min(length, reader->size() - offset);
  STELE_ASSIGN_OR_RETURN(const std::string_view bytes, reader->Read(offset, length, scratch));
  if (bytes.size() == scratch.size() && bytes.data() == scratch.data()) return scratch;
  Buffer exact;
  exact.Append(bytes);
  return exact;
}

Status SharedStore::DeleteAll(std::span<const std::string> names) {
  for (const std::string& name : names) STELE_RETURN_IF_ERROR(Delete(name));
  return {};
}

Result<std::string> ReadObject(Store& store, const std::string& name) {
  STELE_ASSIGN_OR_RETURN(const auto reader, store.Open(name));
  Buffer scratch;
  STELE_ASSIGN_OR_RETURN(const std::string_view bytes, reader->Read(0, reader->size(), scratch));
  return std::string(bytes);
}

}  // namespace stele
