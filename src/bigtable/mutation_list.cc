#include "bigtable/mutation_list.h"

#include <optional>

#include "base/errors.h"
#include "bigtable/write_fields.h"
#include "bigtableapi/tables.h"
#include "bigtableapi/writes.pb.h"
#include "stele/limits.h"

namespace stele::bigtable {
namespace {

constexpr size_t kMaxColumnQualifierBytes = 16384;
constexpr int64_t kServerTime = -1;

Status CheckSizes(std::string_view qualifier, std::string_view value = {}) {
  if (qualifier.size() > kMaxColumnQualifierBytes) {
    return Invalid("a column qualifier of {} bytes is over the limit of {}", qualifier.size(),
                   kMaxColumnQualifierBytes);
  }
  if (value.size() <= kMaxValueBytes) return {};
  return Invalid("a value of {} bytes is over the limit of {}", value.size(), kMaxValueBytes);
}

struct Value {
  uint64_t tag = 0;  // That of its kind. 0: a null.
  std::string_view bytes;
  int64_t number = 0;

  Status Parse(std::string_view message) {
    FieldReader fields(message);
    while (fields.Next()) {
      switch (fields.field()) {
        case pb::Value::kBytesValue:
        case pb::Value::kIntValue:
        case pb::Value::kRawValue:
        case pb::Value::kRawTimestampMicros:
        case pb::Value::kStringValue:
        case pb::Value::kArrayValue:
        case pb::Value::kBoolValue:
        case pb::Value::kFloatValue:
        case pb::Value::kTimestampValue:
        case pb::Value::kDateValue:
          *this = {fields.tag(), fields.bytes(), fields.number()};
          break;
        default:
          break;
      }
    }
    return fields.status();
  }

  // Clients differ in how they send a number.
  std::optional<int64_t> AsInt64() const {
    if (tag == NumberTag(pb::Value::kIntValue)) return number;
    const bool is_bytes =
        tag == BytesTag(pb::Value::kBytesValue) || tag == BytesTag(pb::Value::kRawValue);
    return is_bytes ? DecodeInt64(bytes) : std::nullopt;
  }
};

}  // namespace

void MutationList::Clear() {
  mutation_.Reset("");
  cleared_count_ = count_;
  if (!misfit_.ok()) misfit_ = {};
}

Status MutationList::Count() {
  if (++count_ <= kMaxMutations) return {};
  return Invalid("a request is over the limit of {} mutations or rules", kMaxMutations);
}

Status MutationList::AddMutation(std::string_view message) {
  using Message = pb::Mutation;
  STELE_RETURN_IF_ERROR(Count());
  uint64_t kind = 0;
  std::string_view body;
  bool rounds_down = false;
  FieldReader fields(message);
  while (fields.Next()) {
    switch (fields.tag()) {
      case BytesTag(Message::kSetCell):
      case BytesTag(Message::kAddToCell):
      case BytesTag(Message::kMergeToCell):
      case BytesTag(Message::kDeleteFromColumn):
      case BytesTag(Message::kDeleteFromFamily):
      case BytesTag(Message::kDeleteFromRow):
        kind = fields.field();
        body = fields.bytes();
        break;
      case NumberTag(Message::kTimestampOriginFieldNumber):
        rounds_down = fields.number() == Message::CLIENT_AUTO_GENERATED;
        break;
      default:
        break;
    }
  }
  STELE_RETURN_IF_ERROR(fields.status());
  switch (kind) {
    case Message::kSetCell:
      return SetCell(body, rounds_down);
    case Message::kAddToCell:
    case Message::kMergeToCell:
      return Fold(body, rounds_down, kind == Message::kMergeToCell);
    case Message::kDeleteFromColumn:
      return DeleteFromColumn(body);
    case Message::kDeleteFromFamily:
      return DeleteFromFamily(body);
    case Message::kDeleteFromRow:
      mutation_.DeleteRow();
      return {};
    default:
      return Invalid("a mutation has nothing set");
  }
}

Status MutationList::SetCell(std::string_view message, bool rounds_down) {
  using Message = pb::Mutation::SetCell;
  std::string_view name;
  std::string_view qualifier;
  std::string_view value;
  int64_t micros = 0;
  FieldReader fields(message);
  while (fields.Next()) {
    const uint64_t tag = fields.tag();
    if (tag == BytesTag(Message::kFamilyNameFieldNumber)) name = fields.bytes();
    if (tag == BytesTag(Message::kColumnQualifierFieldNumber)) qualifier = fields.bytes();
    if (tag == NumberTag(Message::kTimestampMicrosFieldNumber)) micros = fields.number();
    if (tag == BytesTag(Message::kValueFieldNumber)) value = fields.bytes();
  }
  STELE_RETURN_IF_ERROR(fields.status());
  STELE_RETURN_IF_ERROR(CheckSizes(qualifier, value));
  STELE_ASSIGN_OR_RETURN(const auto timestamp, CellTimestamp(micros, rounds_down));
  const Family* family = FindFamily(name);
  if (family == nullptr) return {};
  if (IsAggregate(family->kind)) {
    NoteWrongKind("SetCell", "is an aggregate family; use AddToCell or MergeToCell");
  } else if (family->kind == FamilyKind::kCounter && value.size() != sizeof(int64_t)) {
    NoteWrongKind("SetCell of this value", "holds counters of 8 bytes");
  } else {
    mutation_.Put(name, qualifier, value, timestamp);
  }
  return {};
}

// The state of a sum, a minimum or a maximum is a number, so merging it is the same as adding it.
Status MutationList::Fold(std::string_view message, bool rounds_down, bool merges) {
  using Message = pb::Mutation::AddToCell;
  const std::string_view what = merges ? "MergeToCell" : "AddToCell";
  std::string_view name;
  Value qualifier;
  Value time;
  Value input;
  FieldReader fields(message);
  while (fields.Next()) {
    const uint64_t tag = fields.tag();
    Value* value = nullptr;
    if (tag == BytesTag(Message::kFamilyNameFieldNumber)) name = fields.bytes();
    if (tag == BytesTag(Message::kColumnQualifierFieldNumber)) value = &qualifier;
    if (tag == BytesTag(Message::kTimestampFieldNumber)) value = &time;
    if (tag == BytesTag(Message::kInputFieldNumber)) value = &input;
    if (value != nullptr) STELE_RETURN_IF_ERROR(value->Parse(fields.bytes()));
  }
  STELE_RETURN_IF_ERROR(fields.status());
  if (qualifier.tag != BytesTag(pb::Value::kRawValue)) {
    return Invalid("the column_qualifier of {} must be a raw_value", what);
  }
  if (time.tag != NumberTag(pb::Value::kRawTimestampMicros)) {
    return Invalid("the timestamp of {} must be a raw_timestamp_micros", what);
  }
  STELE_RETURN_IF_ERROR(CheckSizes(qualifier.bytes));
  STELE_ASSIGN_OR_RETURN(const auto timestamp, CellTimestamp(time.number, rounds_down));
  const std::optional<int64_t> operand = input.AsInt64();
  if (!operand && (!merges || input.tag != 0)) {
    return Invalid("the input of {} must be an int_value, or a bytes_value or raw_value of 8 bytes",
                   what);
  }
  const Family* family = FindFamily(name);
  if (family == nullptr) return {};
  if (family->kind == FamilyKind::kPlain) {
    NoteWrongKind(what, "is not an aggregate family");
  } else if (operand) {
    mutation_.Add(name, qualifier.bytes, *operand, timestamp);
  }
  return {};
}

Status MutationList::DeleteFromColumn(std::string_view message) {
  using Message = pb::Mutation::DeleteFromColumn;
  using Range = pb::TimestampRange;
  std::string_view name;
  std::string_view qualifier;
  std::string_view range;
  FieldReader fields(message);
  while (fields.Next()) {
    const uint64_t tag = fields.tag();
    if (tag == BytesTag(Message::kFamilyNameFieldNumber)) name = fields.bytes();
    if (tag == BytesTag(Message::kColumnQualifierFieldNumber)) qualifier = fields.bytes();
    if (tag == BytesTag(Message::kTimeRangeFieldNumber)) range = fields.bytes();
  }
  STELE_RETURN_IF_ERROR(fields.status());
  STELE_RETURN_IF_ERROR(CheckSizes(qualifier));

  int64_t start = 0;
  int64_t end = 0;
  FieldReader bounds(range);
  while (bounds.Next()) {
    if (bounds.tag() == NumberTag(Range::kStartTimestampMicrosFieldNumber)) start = bounds.number();
    if (bounds.tag() == NumberTag(Range::kEndTimestampMicrosFieldNumber)) end = bounds.number();
  }
  STELE_RETURN_IF_ERROR(bounds.status());
  STELE_ASSIGN_OR_RETURN(const Timestamp first, ToTicks(start, false));
  STELE_ASSIGN_OR_RETURN(const Timestamp after, ToTicks(end, false));
  if (end != 0 && start >= end) {
    return Invalid("inverted or invalid timestamp range [{}, {}) in a delete", start, end);
  }

  const Family* family = FindFamily(name);
  if (family == nullptr) return {};
  TimeRange time{first, end == 0 ? kMaxTimestamp : after - 1};
  // Other interfaces can write before 1970, and a counter's history has no known start.
  if (start == 0 && (end == 0 || family->kind == FamilyKind::kCounter)) time.min = kMinTimestamp;
  mutation_.DeleteColumn(name, qualifier, time);
  return {};
}

Status MutationList::DeleteFromFamily(std::string_view message) {
  using Message = pb::Mutation::DeleteFromFamily;
  std::string_view name;
  FieldReader fields(message);
  while (fields.Next()) {
    if (fields.tag() == BytesTag(Message::kFamilyNameFieldNumber)) name = fields.bytes();
  }
  STELE_RETURN_IF_ERROR(fields.status());
  if (FindFamily(name) != nullptr) mutation_.DeleteFamily(name);
  return {};
}

Status MutationList::AddRule(std::string_view message) {
  using Message = pb::ReadModifyWriteRule;
  STELE_RETURN_IF_ERROR(Count());
  std::string_view name;
  std::string_view qualifier;
  Value rule;
  FieldReader fields(message);
  while (fields.Next()) {
    const uint64_t tag = fields.tag();
    if (tag == BytesTag(Message::kFamilyNameFieldNumber)) name = fields.bytes();
    if (tag == BytesTag(Message::kColumnQualifierFieldNumber)) qualifier = fields.bytes();
    if (tag == BytesTag(Message::kAppendValue)) rule = {tag, fields.bytes()};
    if (tag == NumberTag(Message::kIncrementAmount)) rule = {tag, {}, fields.number()};
  }
  STELE_RETURN_IF_ERROR(fields.status());
  if (rule.tag == 0) return Invalid("a rule has neither append_value nor increment_amount set");
  STELE_RETURN_IF_ERROR(CheckSizes(qualifier, rule.bytes));
  const Family* family = FindFamily(name);
  if (family == nullptr) return {};
  if (IsAggregate(family->kind)) {
    NoteWrongKind("ReadModifyWriteRow", "is an aggregate family; use AddToCell or MergeToCell");
  } else if (rule.tag == BytesTag(Message::kAppendValue)) {
    mutation_.Append(name, qualifier, rule.bytes);
  } else {
    mutation_.Increment(name, qualifier, rule.number);
  }
  return {};
}

Result<Timestamp> MutationList::ToTicks(int64_t micros, bool rounds_down) const {
  if (micros < 0) return Invalid("invalid timestamp {}: it cannot be negative", micros);
  if (table_.micros_per_tick() == 1) return micros;
  constexpr int64_t kMicrosPerMilli = 1000;  // A constant spares each cell a division.
  if (rounds_down || micros % kMicrosPerMilli == 0) return micros / kMicrosPerMilli;
  return Invalid(
      "Timestamp granularity mismatch. Expected a multiple of 1000 (millisecond granularity), but "
      "got {}",
      micros);
}

Result<std::optional<Timestamp>> MutationList::CellTimestamp(int64_t micros,
                                                             bool rounds_down) const {
  if (micros == kServerTime) return std::optional<Timestamp>();
  // The tablet would refuse it too, but only once the other entries of a batch were written.
  constexpr int64_t kLastInNanoseconds = kMaxTimestamp / 1000;
  if (micros > kLastInNanoseconds && table_.card->schema.unit == TimeUnit::kNanoseconds) {
    return Invalid("the timestamp {} does not fit in a table of nanoseconds, whose last is {}",
                   micros, kLastInNanoseconds);
  }
  STELE_ASSIGN_OR_RETURN(const Timestamp ticks, ToTicks(micros, rounds_down));
  return std::optional(ticks);
}

const Family* MutationList::FindFamily(std::string_view name) {
  if (!misfit_.ok()) return nullptr;
  if (family_ == nullptr || family_->name != name) family_ = table_.card->schema.FindFamily(name);
  if (family_ == nullptr) misfit_ = NoSuchFamily(table_, name);
  return family_;
}

void MutationList::NoteWrongKind(std::string_view what, std::string_view why) {
  misfit_ = Invalid("{} cannot be applied to column family {}, which {}", what,
                    Quoted(family_->name), why);
}

}  // namespace stele::bigtable
