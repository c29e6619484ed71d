#include "tablet/log_record.h"

#include "base/errors.h"
#include "stele/limits.h"
#include "tablet/intent_table.h"
#include "tablet/run.h"

namespace stele {
namespace {

constexpr uint8_t kVersion = 1;
constexpr size_t kKeptRecordBytes = size_t{4} << 20;

bool IsKnownItem(LogItem::Kind kind) {
  return kind <= LogItem::Kind::kForget || kind == LogItem::Kind::kPosition;
}

bool IsSound(const LogItem& item) {
  switch (item.kind) {
    case LogItem::Kind::kRow:
    case LogItem::Kind::kReceipt:
      return !item.key.empty() && item.key.size() <= kMaxRowKeyBytes &&
             RunReader::IsWellFormed(item.body);
    case LogItem::Kind::kRangeDelete:
      return item.body.empty() || item.key < item.body;
    case LogItem::Kind::kNote:  // These two are checked as they are parsed.
    case LogItem::Kind::kPosition:
    case LogItem::Kind::kForget:
      return true;
    case LogItem::Kind::kResolve:
      return item.body.size() == 1 && static_cast<NoteEnd>(item.body.front()) != NoteEnd::kNone;
  }
  return false;
}

}  // namespace

void LogRecordBuilder::Start() {
  bytes_.Reset(kKeptRecordBytes);
  bytes_.AppendFixed(kVersion);
  bytes_.AppendFixed(int64_t{0});
}

Buffer& LogRecordBuilder::StartItem(LogItem::Kind kind, Sequence sequence, std::string_view key) {
  item_start_ = bytes_.size();
  bytes_.AppendFixed(kind);
  bytes_.AppendVarint(sequence);
  bytes_.AppendString(key);
  bytes_.AppendFixed(uint32_t{0});
  body_start_ = bytes_.size();
  return bytes_;
}

void LogRecordBuilder::EndItem() {
  StoreFixed(bytes_.data() + body_start_ - sizeof(uint32_t),
             static_cast<uint32_t>(bytes_.size() - body_start_));
}

std::string_view LogRecordBuilder::Finish(int64_t clock_nanos) {
  StoreFixed(bytes_.data() + sizeof kVersion, clock_nanos);
  return bytes_.view();
}

LogRecordReader::LogRecordReader(std::string_view record)
    : bytes_(record), version_(bytes_.Fixed<uint8_t>()), clock_nanos_(bytes_.Fixed<int64_t>()) {}

bool LogRecordReader::Next(LogItem& item) {
  if (version_ != kVersion || bytes_.empty()) return false;
  item.kind = bytes_.Fixed<LogItem::Kind>();
  if (!IsKnownItem(item.kind)) {
    unknown_kind_ = static_cast<uint8_t>(item.kind);
    bytes_.Fail();
    return false;
  }
  item.sequence = bytes_.Varint();
  item.key = bytes_.String();
  item.body = bytes_.Bytes(bytes_.Fixed<uint32_t>());
  if (!IsSound(item)) bytes_.Fail();
  if (bytes_.ok() && item.kind == LogItem::Kind::kResolve &&
      static_cast<NoteEnd>(item.body.front()) > NoteEnd::kCommitted) {
    unknown_end_ = static_cast<uint8_t>(item.body.front());
    bytes_.Fail();
  }
  return bytes_.ok();
}

Status LogRecordReader::status() const {
  STELE_RETURN_IF_ERROR(CheckFormatVersion("a log record", version_, kVersion));
  if (unknown_kind_ != 0) {
    return NewerFormat("a log record has an item of the unknown kind {}", unknown_kind_);
  }
  if (unknown_end_ != 0) {
    return NewerFormat("a log record gives intents an end of the unknown kind {}", unknown_end_);
  }
  return bytes_.ok() ? Status() : Corruption("a log record is malformed");
}

}  // namespace stele
