#include "records/mapper.h"

#include "base/errors.h"
#include "hql/changes.h"
#include "hql/text.h"
#include "model/time_scale.h"
#include "records/formats.h"
#include "records/row_key.h"
#include "stele/limits.h"
#include "stele/row.h"

namespace stele::records {
namespace {

constexpr size_t kKeptBufferBytes = size_t{1} << 20;

std::string QuotedName(const Field& field) {
  return Quoted(Spelled({std::string(field.family), std::string(field.qualifier)}));
}

}  // namespace

Result<Record> Mapper::Map(const RawRecord& raw) {
  const std::span<const Field> fields = FieldsOf(raw);
  const Layout& layout = layouts_.Find(fields);
  STELE_RETURN_IF_ERROR(layout.fault);
  STELE_RETURN_IF_ERROR(MakeKey(raw, fields, layout));
  std::optional<Timestamp> timestamp;
  if (layout.timestamp) {
    STELE_ASSIGN_OR_RETURN(timestamp, ReadTimestamp(fields[*layout.timestamp].value));
  }
  cells_.Reset(kKeptBufferBytes);
  record_families_.clear();
  for (const Layout::Cell& cell : layout.cells) {
    if (cell.family_cells > 0) {
      cells_.AppendString(record_families_.emplace_back(cell.family->name));
      cells_.AppendVarint(cell.family_cells);
    }
    STELE_RETURN_IF_ERROR(AddCell(cell, fields[cell.field], timestamp));
  }
  NoteFamilies();
  return Record{key_, cells_.view()};
}

// Under another key, a record's own is a field like any other, so that it is not lost.
std::span<const Field> Mapper::FieldsOf(const RawRecord& raw) {
  if (!raw.row || raw.row->empty() || mapping_.key.empty()) return raw.fields;
  with_row_.assign(raw.fields.begin(), raw.fields.end());
  with_row_.push_back({kMainFamily, kRowField, *raw.row});
  return with_row_;
}

void Mapper::NoteFamilies() {
  // Both are in order, and most records have every family.
  auto known = families_.begin();
  for (const std::string_view family : record_families_) {
    if (known == families_.end() || *known != family) known = families_.find(family);
    if (known == families_.end()) known = families_.emplace(family).first;
    ++known;
  }
}

Status Mapper::MakeKey(const RawRecord& raw, std::span<const Field> fields, const Layout& layout) {
  key_.clear();
  if (mapping_.key.empty()) key_ = raw.row.value_or("");
  for (size_t i = 0; i < layout.key.size(); ++i) {
    AppendKeyPart(mapping_.key[i], fields[layout.key[i]].value, mapping_.options.key_separator,
                  i + 1 == layout.key.size(), key_);
  }
  if (!key_.empty()) SpreadKey(mapping_.options, key_);
  return hql::CheckRowKey(key_);
}

Result<Timestamp> Mapper::ReadTimestamp(std::string_view text) {
  const TimeUnit unit = mapping_.schema.unit;
  if (unit == TimeUnit::kRaw && mapping_.options.timestamp_format.empty()) {
    if (const std::optional<int64_t> number = hql::ParseInteger(text)) return *number;
    return Invalid("the table's timestamps are raw, and {} is not a whole number", Quoted(text));
  }
  STELE_ASSIGN_OR_RETURN(const Timestamp nanos, times_.Read(text));
  return FloorDivide(nanos, NanosPerTick(unit));
}

inline Status Mapper::AddCell(const Layout::Cell& cell, const Field& field,
                              std::optional<Timestamp> timestamp) {
  if (field.nanos) {
    const int64_t tick = NanosPerTick(mapping_.schema.unit);
    if (*field.nanos % tick != 0) {
      return Invalid("timestamp {} (in ns) is finer than the table's unit", *field.nanos);
    }
    timestamp = *field.nanos / tick;
  }
  cells_.AppendVarint(cell.qualifier.size() << 1 | (timestamp ? 1 : 0));
  cells_.Append(cell.qualifier);
  if (timestamp) cells_.AppendFixed(*timestamp);
  if (cell.family->holds_numbers) {
    const std::optional<int64_t> number = hql::ParseInteger(hql::TrimBlanks(field.value));
    if (!number) {
      return Invalid("{} goes to a family of numbers, and {} is not a whole number within 64 bits",
                     QuotedName(field), Quoted(field.value));
    }
    cells_.AppendString(EncodeInt64(*number));
    return {};
  }
  if (field.value.size() > kMaxValueBytes) {
    return Invalid("{} has {} bytes, which is over the limit of {}", QuotedName(field),
                   field.value.size(), kMaxValueBytes);
  }
  cells_.AppendString(field.value);
  return {};
}

}  // namespace stele::records
