#include "objectlog/verify.h"

#include "base/errors.h"
#include "objectlog/layout.h"
#include "objectlog/listing.h"

namespace stele {
namespace {

using objectlog::Layout;
using objectlog::ListData;
using objectlog::ObjectId;

constexpr int kMaxAttempts = 8;

// Puts overlap, so a gap means a loss only below a number that the writer has vouched for.
Result<uint64_t> FindLooseEnd(SharedStore& store, LogId log, uint64_t first_loose) {
  STELE_ASSIGN_OR_RETURN(const auto ids, ListData(store, objectlog::PrefixOf(log)));
  std::set<uint64_t> numbers;
  for (const ObjectId& id : ids) {
    if (!id.rolled && id.first >= first_loose) numbers.insert(id.first);
  }
  uint64_t end = first_loose;
  for (auto number = numbers.rbegin(); number != numbers.rend(); ++number) {
    STELE_ASSIGN_OR_RETURN(const std::optional<objectlog::Header> header,
                           objectlog::ReadHeader(store, ObjectId::Numbered(log, *number)));
    if (!header) continue;
    end = std::max(end, header->vouched);
    break;
  }
  while (numbers.contains(end)) ++end;
  return end;
}

Status ReadThrough(const ObjectLogParts& parts, LogId log,
                   const std::map<TabletId, LogPosition>& from) {
  STELE_ASSIGN_OR_RETURN(std::optional<LogRecord> record, parts.records.FindLog(log));
  if (!record) return {};
  if (!record->sealed) {
    STELE_ASSIGN_OR_RETURN(Layout layout, Layout::Of(*record));
    STELE_ASSIGN_OR_RETURN(const uint64_t end, FindLooseEnd(parts.store, log, layout.first_loose));
    layout.loose_objects = end - layout.first_loose;
    record->layout = layout.Encode();
    record->sealed = true;
  }
  return ReplayLog(parts, *record, from, [](TabletId, std::string_view) { return Status(); });
}

}  // namespace

// An object is deleted only once the record has let go of it. So one that is found wanting again,
// by a record that was read after the first time, is really lost.
Status VerifyLog(const ObjectLogParts& parts, LogId log,
                 const std::map<TabletId, LogPosition>& from) {
  Status earlier;
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    Status status = ReadThrough(parts, log, from);
    if (status.code() != Code::kCorruption || status.message() == earlier.message()) return status;
    earlier = std::move(status);
  }
  return Fail(Code::kUnavailable, "it is trimmed faster than it can be read");
}

Result<std::set<LogId>> ListLogs(const ObjectLogParts& parts) {
  STELE_ASSIGN_OR_RETURN(const auto ids,
                         ListData(parts.store, std::string(objectlog::kLogsPrefix)));
  STELE_ASSIGN_OR_RETURN(const std::vector<LogRecord> records, parts.records.Logs());
  std::set<LogId> logs;
  for (const ObjectId& id : ids) logs.insert(id.log);
  for (const LogRecord& record : records) logs.insert(record.id);
  return logs;
}

}  // namespace stele
