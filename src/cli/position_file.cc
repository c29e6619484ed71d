#include "cli/position_file.h"

#include "base/errors.h"
#include "base/text.h"
#include "stele/limits.h"
#include "store/file_system.h"

namespace stele::cli {

KeyRange RowsOf(const ChangePosition& position) {
  return {position.spans.front().rows.start, position.spans.back().rows.end};
}

Result<std::optional<std::string>> ReadPositionFile(const std::string& path, const KeyRange& rows) {
  const auto file = NewPosixFileSystem()->Open(path, OpenMode::kRead, false);
  if (file.status().code() == Code::kNotFound) return std::nullopt;
  STELE_RETURN_IF_ERROR(file.status());
  STELE_ASSIGN_OR_RETURN(const uint64_t size, (*file)->Size());
  if (size > kMaxRequestBytes) return Invalid("{} is too big to be a position file", Quoted(path));
  std::string bytes(size, '\0');
  STELE_RETURN_IF_ERROR((*file)->Read(0, bytes).status());
  const std::string_view token = TrimBlanks(WithoutByteOrderMark(bytes));
  // Even an empty one: starting afresh could pass over changes.
  const Result<ChangePosition> position = ChangePosition::OfToken(token);
  if (position.status().code() == Code::kNewerFormat) {
    return position.status().WithContext(Quoted(path));
  }
  STELE_RETURN_IF_ERROR(position.status().WithContext(
      fmt::format("{} holds no position; remove it to start afresh", Quoted(path))));
  // It knows nothing of more rows, and with fewer the next save would forget the others.
  if (const KeyRange own = RowsOf(*position); own != rows) {
    return Invalid(
        "{} holds a position in the rows from {} to {}; follow just those, or use another file",
        Quoted(path), Quoted(own.start), own.end.empty() ? "the end" : Quoted(own.end));
  }
  return std::string(token);
}

Status WritePositionFile(const std::string& path, std::string_view token) {
  const std::unique_ptr<FileSystem> files = NewPosixFileSystem();
  const std::string draft = path + ".new";
  STELE_RETURN_IF_ERROR(RemoveIfPresent(*files, draft));
  STELE_ASSIGN_OR_RETURN(const auto file, files->Open(draft, OpenMode::kCreate, false));
  STELE_RETURN_IF_ERROR(file->Write(0, fmt::format("{}\n", token)));
  STELE_RETURN_IF_ERROR(file->Sync());
  STELE_RETURN_IF_ERROR(files->Rename(draft, path));
  const Status synced = files->SyncDirectory(ParentPath(path));
  return synced.code() == Code::kUnimplemented ? Status() : synced;
}

}  // namespace stele::cli
