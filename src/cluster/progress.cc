#include "cluster/progress.h"

#include <vector>

#include "base/errors.h"
#include "catalog/record_codec.h"
#include "cluster/node_record.h"

namespace stele {
namespace {

constexpr std::string_view kPrefix = "progress/";

std::string MarkName(uint64_t id) { return fmt::format("{}{:016x}", kPrefix, id); }

// In order. Whatever else has been put there must not pass for the latest.
Result<std::vector<std::string>> ListMarks(SharedStore& logs) {
  STELE_ASSIGN_OR_RETURN(const auto objects, logs.List(std::string(kPrefix)));
  std::vector<std::string> names;
  for (const ObjectInfo& object : objects) {
    if (object.name == MarkName(IdInKey(object.name, kPrefix.size()))) names.push_back(object.name);
  }
  return names;
}

}  // namespace

Result<uint64_t> Progress::Mark() {
  const std::lock_guard lock(mutex_);
  // The commit that takes the id is the only one that this makes.
  const uint64_t covered = catalog_.commits() + 1;
  STELE_ASSIGN_OR_RETURN(const uint64_t id, RecordStore(catalog_).NewIds(1));
  std::string name = MarkName(id);
  STELE_RETURN_IF_ERROR(logs_.PutIfAbsent(name, "mark"));
  marked_ = covered;
  name_.swap(name);
  if (!name.empty()) (void)logs_.Delete(name);  // Or else the collector does.
  return id;
}

Status Progress::MarkOwnCommits() {
  return catalog_.commits() > marked_ ? Mark().status() : Status();
}

Status CheckProgress(const MemberParts& parts) {
  STELE_ASSIGN_OR_RETURN(const auto marks, ListMarks(parts.logs));
  if (marks.empty()) return {};
  STELE_ASSIGN_OR_RETURN(const auto entry, parts.catalog.Get(record_codec::kNextIdKey));
  uint64_t next_id = 1;
  if (entry) STELE_RETURN_IF_ERROR(record_codec::Decode(*entry, next_id));
  if (IdInKey(marks.back(), kPrefix.size()) < next_id) return {};
  return Fail(Code::kFailedPrecondition,
              "the catalog at {} is older than {}, as if it had been restored from a backup. Using "
              "it would lose data. `stele recover` fills an empty one from the store",
              parts.catalog.url(), parts.logs.UrlOf(marks.back()));
}

Status CollectProgress(SharedStore& logs) {
  STELE_ASSIGN_OR_RETURN(std::vector<std::string> marks, ListMarks(logs));
  if (marks.size() < 2) return {};
  marks.pop_back();
  return logs.DeleteAll(marks);
}

}  // namespace stele
