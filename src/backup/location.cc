#include "backup/location.h"

#include <algorithm>
#include <charconv>
#include <mutex>

#include "base/envelope.h"
#include "base/errors.h"
#include "base/parallel.h"

namespace stele::backup {
namespace {

constexpr Envelope kListEnvelope{"stelelst", 1};
constexpr std::string_view kBackupsPrefix = "backups/";
constexpr size_t kManifestsAtOnce = 8;

std::string ManifestName(const std::string& id) { return std::string(kBackupsPrefix) + id; }

std::string PrefixOf(FileList::Kind kind) {
  return kind == FileList::Kind::kRunning ? "running/" : "pruning/";
}

// Gives it no files. Nothing for a name that no list has.
std::optional<FileList> ParseListName(FileList::Kind kind, std::string_view name) {
  const size_t start = PrefixOf(kind).size();
  const size_t dash = name.rfind('-');
  if (dash == name.npos || dash < start) return std::nullopt;
  FileList list{kind, std::string(name.substr(start, dash - start))};
  std::from_chars(name.begin() + dash + 1, name.end(), list.written_millis);
  if (!IsId(list.run) || list.Name() != name) return std::nullopt;
  return list;
}

Result<FileNames> DecodeList(std::string_view bytes) {
  STELE_ASSIGN_OR_RETURN(const std::string_view body, kListEnvelope.Unwrap(bytes));
  FileNames files;
  for (ByteReader in(body); !in.empty();) {
    const std::optional<StoredFile> file = StoredFile::Parse(in.String());
    if (!file) return Corruption("it is malformed");
    files.insert(*file);
  }
  return files;
}

}  // namespace

std::string FileList::Name() const {
  return fmt::format("{}{}-{}", PrefixOf(kind), run, written_millis);
}

FileNames FilesOf(const Manifest& manifest) {
  FileNames files;
  for (const auto& [name, file] : manifest.files) files.insert(file);
  return files;
}

uint64_t BytesOf(const FileNames& files) {
  uint64_t bytes = 0;
  for (const StoredFile& file : files) bytes += file.bytes;
  return bytes;
}

Summary Summarize(const std::string& id, const Manifest& manifest) {
  const FileNames files = FilesOf(manifest);
  Summary summary{.id = id,
                  .database = manifest.database,
                  .source = manifest.source,
                  .began_nanos = manifest.began_nanos,
                  .files = files.size(),
                  .bytes = BytesOf(files)};
  for (const auto& [path, image] : manifest.images) summary.tables.push_back(path);
  return summary;
}

Result<std::vector<std::string>> Location::Ids() const {
  STELE_ASSIGN_OR_RETURN(const auto objects, store_.List(std::string(kBackupsPrefix)));
  std::vector<std::string> ids;
  for (const ObjectInfo& object : objects) {
    std::string id = object.name.substr(kBackupsPrefix.size());
    if (IsId(id)) ids.push_back(std::move(id));
  }
  return ids;
}

Result<std::vector<Summary>> Location::Backups(const Visit& visit) const {
  STELE_ASSIGN_OR_RETURN(const std::vector<std::string> ids, Ids());
  std::mutex mutex;
  std::vector<Summary> backups;
  const auto add = [&](size_t index) -> Status {
    const std::string& id = ids[index];
    const Result<Manifest> manifest = Read(id);
    const Code code = manifest.status().code();
    if (code == Code::kNotFound) return {};  // It has just been pruned.
    if (code != Code::kCorruption && code != Code::kNewerFormat) {
      STELE_RETURN_IF_ERROR(manifest.status());
    }
    const std::lock_guard lock(mutex);
    backups.push_back(manifest.ok() ? Summarize(id, *manifest) : Summary{id, manifest.status()});
    if (visit) visit(backups.back(), manifest.ok() ? FilesOf(*manifest) : FileNames());
    return {};
  };
  STELE_RETURN_IF_ERROR(TryUntilFailure(ids.size(), kManifestsAtOnce, add));
  std::ranges::sort(backups, {}, &Summary::id);
  return backups;
}

Result<Manifest> Location::Read(const std::string& id) const {
  if (!IsId(id)) return Lacks(id);
  const Result<std::string> bytes = ReadObject(store_, ManifestName(id));
  if (bytes.status().code() == Code::kNotFound) return Lacks(id);
  STELE_RETURN_IF_ERROR(bytes.status());
  Result<Manifest> manifest = Manifest::Decode(*bytes);
  STELE_RETURN_IF_ERROR(manifest.status().WithContext(store_.UrlOf(ManifestName(id))));
  return manifest;
}

Status Location::Lacks(const std::string& id) const {
  if (id.empty()) return Fail(Code::kNotFound, "{} holds no complete backup", store_.url());
  return Fail(Code::kNotFound, "{} holds no backup {}", store_.url(), Quoted(id));
}

Status Location::Publish(const std::string& id, const Manifest& manifest) const {
  return store_.PutIfAbsent(ManifestName(id), manifest.Encode());
}

Status Location::Withdraw(const std::string& id) const { return store_.Delete(ManifestName(id)); }

Result<std::map<StoredFile, uint64_t>> Location::Files() const {
  STELE_ASSIGN_OR_RETURN(const auto objects, store_.List("files/"));
  std::map<StoredFile, uint64_t> files;
  for (const ObjectInfo& object : objects) {
    if (const auto file = StoredFile::Parse(object.name)) files[*file] = object.bytes;
  }
  return files;
}

Result<FileBytes> Location::Open(const StoredFile& file) const {
  const std::string url = store_.UrlOf(file.Name());
  Result<std::unique_ptr<ObjectReader>> opened = store_.Open(file.Name());
  if (opened.status().code() == Code::kNotFound) return Corruption("{} is missing", url);
  STELE_ASSIGN_OR_RETURN(const std::shared_ptr<ObjectReader> reader, std::move(opened));
  if (reader->size() != file.bytes) {
    return Corruption("{} has {} bytes, and should have {}", url, reader->size(), file.bytes);
  }
  const auto read = [reader](uint64_t offset, uint64_t bytes) -> Result<std::string> {
    Buffer scratch;
    STELE_ASSIGN_OR_RETURN(const std::string_view part, reader->Read(offset, bytes, scratch));
    return std::string(part);
  };
  return FileBytes{url, file.bytes, read};
}

Result<std::vector<FileList>> Location::Lists(FileList::Kind kind) const {
  STELE_ASSIGN_OR_RETURN(const auto objects, store_.List(PrefixOf(kind)));
  std::vector<FileList> lists;
  for (const ObjectInfo& object : objects) {
    std::optional<FileList> list = ParseListName(kind, object.name);
    if (!list) continue;
    const Result<std::string> bytes = ReadObject(store_, object.name);
    const Result<FileNames> files = bytes.ok() ? DecodeList(*bytes) : bytes.status();
    const Code code = files.status().code();
    // One that has just gone says nothing more. Only time is lost with a backup's.
    if (files.ok()) {
      list->files = *files;
    } else if (code != Code::kNotFound &&
               (code != Code::kCorruption || kind == FileList::Kind::kPruning)) {
      return files.status().WithContext(store_.UrlOf(object.name));
    }
    lists.push_back(std::move(*list));
  }
  return lists;
}

Status Location::Put(const FileList& list) const {
  std::string body;
  for (const StoredFile& file : list.files) PutString(body, file.Name());
  return store_.PutIfAbsent(list.Name(), kListEnvelope.Wrap(body));
}

}  // namespace stele::backup
