#include "records/mapper.h"

#include <algorithm>

#include "base/errors.h"
#include "base/hash.h"
#include "hql/changes.h"
#include "hql/text.h"
#include "model/time_scale.h"
#include "records/row_key.h"
#include "stele/limits.h"
#include "stele/row.h"

namespace stele::records {
namespace {

constexpr size_t kMaxShapesBytes = size_t{4} << 20;
constexpr size_t kKeptBufferBytes = size_t{1} << 20;

FieldName NameOf(const Field& field) {
  return {std::string(field.family), std::string(field.qualifier)};
}

std::string QuotedName(const Field& field) { return Quoted(Spelled(NameOf(field))); }

Result<uint32_t> IndexOf(const FieldName& name, std::span<const Field> fields,
                         std::string_view use) {
  const auto found = std::ranges::find_if(fields, [&name](const Field& field) {
    return field.qualifier == name.qualifier && field.family == name.family;
  });
  if (found != fields.end()) return static_cast<uint32_t>(found - fields.begin());
  return Invalid("the {} field {} is missing or empty", use, Quoted(Spelled(name)));
}

}  // namespace

Result<Record> Mapper::Map(const RawRecord& raw) {
  Shape& shape = ShapeOf(raw.fields);
  STELE_RETURN_IF_ERROR(shape.fault);
  STELE_RETURN_IF_ERROR(MakeKey(raw, shape));
  std::optional<Timestamp> timestamp;
  if (shape.timestamp) {
    STELE_ASSIGN_OR_RETURN(timestamp, ReadTimestamp(raw.fields[*shape.timestamp].value));
  }
  cells_.Reset(kKeptBufferBytes);
  for (const Shape::Column& column : shape.columns) {
    STELE_RETURN_IF_ERROR(AddCell(column, raw.fields[column.field], timestamp));
  }
  if (!shape.new_families.empty()) {
    families_.insert(shape.new_families.begin(), shape.new_families.end());
    shape.new_families.clear();
  }
  return Record{key_, cells_.view()};
}

Mapper::Shape& Mapper::ShapeOf(std::span<const Field> fields) {
  names_.Reset(kKeptBufferBytes);
  std::string_view family;
  for (const Field& field : fields) {
    const bool same_family = &field != fields.data() && field.family == family;
    names_.AppendVarint(field.qualifier.size() << 2 | (same_family ? 2 : 0) |
                        (field.nanos ? 1 : 0));
    names_.Append(field.qualifier);
    if (!same_family) names_.AppendString(family = field.family);
  }
  if (shapes_bytes_ > kMaxShapesBytes) {
    shapes_.clear();
    shapes_bytes_ = 0;
  }
  const auto [place, is_new] = shapes_.try_emplace(Hash(names_.view()));
  Shape& shape = place->second;
  if (!is_new && shape.names == names_.view()) return shape;
  shape = {std::string(names_.view())};
  shape.fault = FindKeyAndTimestamp(fields, shape);
  if (shape.fault.ok()) shape.fault = LayOutColumns(fields, shape);
  shapes_bytes_ += sizeof shape + 2 * names_.size() + fields.size() * sizeof(Shape::Column);
  return shape;
}

Status Mapper::FindKeyAndTimestamp(std::span<const Field> fields, Shape& shape) const {
  for (const KeyPart& part : mapping_.key) {
    STELE_ASSIGN_OR_RETURN(shape.key.emplace_back(), IndexOf(part.field, fields, "key"));
  }
  if (mapping_.timestamp) {
    STELE_ASSIGN_OR_RETURN(shape.timestamp, IndexOf(*mapping_.timestamp, fields, "timestamp"));
  }
  return {};
}

Status Mapper::LayOutColumns(std::span<const Field> fields, Shape& shape) const {
  struct Placed {
    std::string_view family;
    std::string_view qualifier;
    uint32_t field;

    auto operator<=>(const Placed&) const = default;
  };
  std::vector<FieldName> names;
  names.reserve(fields.size());
  std::vector<Placed> placed;
  placed.reserve(fields.size());
  for (uint32_t index = 0; index < fields.size(); ++index) {
    std::optional<FieldName> column = mapping_.ColumnOf(NameOf(fields[index]));
    if (!column) continue;
    const FieldName& name = names.emplace_back(std::move(*column));
    if (name.family.size() > kMaxNameBytes || name.qualifier.size() > kMaxQualifierBytes) {
      return Invalid("the name {} is too long: a family has up to {} bytes, and a qualifier {}",
                     QuotedName(fields[index]), kMaxNameBytes, kMaxQualifierBytes);
    }
    placed.push_back({name.family, name.qualifier, index});
  }
  std::ranges::sort(placed);

  shape.columns.reserve(placed.size());
  bool holds_numbers = false;
  for (auto at = placed.begin(); at != placed.end(); ++at) {
    const Field& field = fields[at->field];
    std::string head;
    if (at == placed.begin() || at->family != at[-1].family) {
      const auto end = std::ranges::upper_bound(at, placed.end(), at->family, {}, &Placed::family);
      PutString(head, at->family);
      PutVarint(head, static_cast<uint64_t>(end - at));
      const Family* family = mapping_.schema.FindFamily(at->family);
      holds_numbers = family != nullptr && family->kind != FamilyKind::kPlain;
      shape.new_families.emplace_back(at->family);
    } else if (at->qualifier == at[-1].qualifier && !(field.nanos && fields[at[-1].field].nanos)) {
      return Invalid("fields {} and {} would share a column: move one with --column",
                     QuotedName(fields[at[-1].field]), QuotedName(field));
    }
    PutVarint(head, at->qualifier.size() << 1 | (field.nanos || shape.timestamp ? 1 : 0));
    head += at->qualifier;
    shape.columns.push_back({at->field, holds_numbers, std::move(head)});
  }
  return {};
}

Status Mapper::MakeKey(const RawRecord& raw, const Shape& shape) {
  key_.clear();
  if (mapping_.key.empty()) key_ = raw.row.value_or("");
  for (size_t i = 0; i < shape.key.size(); ++i) {
    AppendKeyPart(mapping_.key[i], raw.fields[shape.key[i]].value, mapping_.options.key_separator,
                  i + 1 == shape.key.size(), key_);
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

Status Mapper::AddCell(const Shape::Column& column, const Field& field,
                       std::optional<Timestamp> timestamp) {
  cells_.Append(column.head);
  if (field.nanos) {
    const int64_t tick = NanosPerTick(mapping_.schema.unit);
    if (*field.nanos % tick != 0) {
      return Invalid("timestamp {} (in ns) is finer than the table's unit", *field.nanos);
    }
    timestamp = *field.nanos / tick;
  }
  if (timestamp) cells_.AppendFixed(*timestamp);
  if (column.holds_numbers) {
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
