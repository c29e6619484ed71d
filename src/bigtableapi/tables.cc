#include "bigtableapi/tables.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/errors.h"
#include "bigtableapi/admin.pb.h"
#include "bigtableapi/backup_admin.pb.h"
#include "bigtableapi/gc_rule.h"
#include "bigtableapi/names.h"
#include "model/protection.h"
#include "model/schema_rules.h"

namespace stele::bigtable {
namespace {

constexpr const char* kRowKeySchema = "bigtable.row_key_schema";  // A Type.Struct.
constexpr const char* kSplits = "bigtable.initial_splits";        // A CreateTableRequest.
constexpr const char* kValueType = "bigtable.value_type";         // A family's Type.
constexpr size_t kMaxSplitsBytes = kMaxAttributeBytes / 2;

// Empty if there is no such attribute.
template <typename Message>
Message Stored(const auto& owner, const char* attribute) {
  Message message;
  const auto found = owner.attributes.find(attribute);
  if (found != owner.attributes.end() && !message.ParseFromString(found->second)) message.Clear();
  return message;
}

void DescribeValueType(const Family& family, pb::ColumnFamily& described) {
  const FamilyKind kind = family.kind;
  if (!IsAggregate(kind)) {
    if (!family.attributes.contains(kValueType)) return;
    *described.mutable_value_type() = Stored<pb::Type>(family, kValueType);
    return;
  }
  pb::Type::Aggregate& aggregate = *described.mutable_value_type()->mutable_aggregate_type();
  for (pb::Type* type : {aggregate.mutable_input_type(), aggregate.mutable_state_type()}) {
    type->mutable_int64_type()->mutable_encoding()->mutable_big_endian_bytes();
  }
  if (kind == FamilyKind::kSum) aggregate.mutable_sum();
  if (kind == FamilyKind::kMin) aggregate.mutable_min();
  if (kind == FamilyKind::kMax) aggregate.mutable_max();
}

bool IsEncodedScalar(const pb::Type& type) {
  return type.bytes_type().encoding().encoding_case() != 0 ||
         type.string_type().encoding().encoding_case() != 0 ||
         type.int64_type().encoding().encoding_case() != 0 ||
         type.timestamp_type().encoding().encoding_case() != 0;
}

Status CheckRowKeySchema(const pb::Type::Struct& key, const TableSchema& schema) {
  if (const size_t bytes = key.ByteSizeLong(); bytes > kMaxAttributeBytes / 4) {
    return Invalid("its {} bytes are over the limit of {}", bytes, kMaxAttributeBytes / 4);
  }
  const pb::Type::Struct::Encoding& encoding = key.encoding();
  if (encoding.encoding_case() == 0) return Invalid("it needs an encoding");
  if (encoding.has_singleton() && key.fields_size() != 1) {
    return Invalid("the singleton encoding takes exactly one field");
  }
  if (encoding.has_delimited_bytes() && encoding.delimited_bytes().delimiter().empty()) {
    return Invalid("its delimiter cannot be empty");
  }
  std::set<std::string_view> taken = {"_key", "_timestamp"};
  for (const Family& family : schema.families) taken.insert(family.name);
  for (const pb::Type::Struct::Field& field : key.fields()) {
    const std::string& name = field.field_name();
    if (name.empty() || !IsUtf8(name)) return Invalid("each field needs a name, in UTF-8");
    if (!taken.insert(name).second) {
      return Invalid("the name {} is reserved, or is a family's or another field's", Quoted(name));
    }
    if (!IsEncodedScalar(field.type())) {
      return Invalid("field {} must be bytes, a string, an int64 or a timestamp, with an encoding",
                     Quoted(name));
    }
  }
  return {};
}

}  // namespace

Result<TableSchema> SchemaOf(const pb::Table& table) {
  if (!pb::Table::TimestampGranularity_IsValid(table.granularity())) {
    return Invalid("granularity {} is unknown", static_cast<int>(table.granularity()));
  }
  TableSchema schema{.unit = table.granularity() == pb::Table::MICROS ? TimeUnit::kMicroseconds
                                                                      : TimeUnit::kMilliseconds};
  // A row is then stored in the order that it is returned in.
  std::map<std::string_view, const pb::ColumnFamily*> sorted;
  for (const auto& entry : table.column_families()) sorted[entry.key()] = &entry.value();
  for (const auto& [name, given] : sorted) {
    STELE_ASSIGN_OR_RETURN(Family family, FamilyOf(name, *given));
    schema.families.push_back(std::move(family));
  }
  SetProtected(table.deletion_protection(), schema);
  STELE_RETURN_IF_ERROR(SetRowKeySchema(table, false, schema));
  return schema;
}

void Describe(const TableSchema& schema, pb::Table& table) {
  table.set_granularity(schema.unit == TimeUnit::kMilliseconds ? pb::Table::MILLIS
                                                               : pb::Table::MICROS);
  for (const Family& family : schema.families) {
    pb::Table::ColumnFamiliesEntry& entry = *table.add_column_families();
    entry.set_key(AsUtf8(family.name));
    pb::ColumnFamily& described = *entry.mutable_value();
    DescribeGcRule(family, described);
    DescribeValueType(family, described);
  }
  table.set_deletion_protection(IsProtected(schema));
  table.set_restore_info(Stored<pb::RestoreInfo>(schema, kRestoreInfo).SerializeAsString());
  if (const int64_t seconds = schema.change_retention.count(); seconds != 0) {
    table.mutable_change_stream_config()->mutable_retention_period()->set_seconds(seconds);
  }
  if (schema.attributes.contains(kRowKeySchema)) {
    *table.mutable_row_key_schema() = Stored<pb::Type::Struct>(schema, kRowKeySchema);
  }
}

Result<FamilyKind> KindOf(const pb::ColumnFamily& given) {
  const pb::Type& type = given.value_type();
  if (type.ByteSizeLong() == 0) return FamilyKind::kPlain;
  if (!type.has_aggregate_type()) return Invalid("a value_type must be an aggregate_type");
  const pb::Type::Aggregate& aggregate = type.aggregate_type();
  if (aggregate.has_hllpp_unique_count()) {
    return Fail(Code::kUnimplemented, "HyperLogLog aggregates are not implemented");
  }
  const pb::Type& input = aggregate.input_type();
  if (!input.has_int64_type() || input.int64_type().encoding().has_ordered_code_bytes()) {
    return Invalid("an aggregate's input_type must be int64, encoded as big-endian bytes");
  }
  if (aggregate.has_sum()) return FamilyKind::kSum;
  if (aggregate.has_min()) return FamilyKind::kMin;
  if (aggregate.has_max()) return FamilyKind::kMax;
  return Invalid("an aggregate must be a sum, min or max");
}

Result<Family> FamilyOf(std::string_view name, const pb::ColumnFamily& given) {
  Family family{.name = std::string(name)};
  const Result<FamilyKind> kind = KindOf(given);
  const Status status = kind.ok() ? SetGcRule(given, family) : kind.status();
  if (!status.ok()) return status.WithContext("family " + Quoted(name));
  family.kind = *kind;
  return family;
}

Status SetValueType(const pb::ColumnFamily& given, Family& family) {
  if (IsAggregate(family.kind) || given.value_type().has_aggregate_type()) {
    const Result<FamilyKind> kind = KindOf(given);
    if (kind.ok() && *kind == family.kind) return {};
    // Google's tests look for these words.
    return Invalid("Immutable fields 'value_type.aggregate_type' cannot be updated");
  }
  family.attributes.erase(kValueType);
  std::string type = given.value_type().SerializeAsString();
  if (!type.empty()) family.attributes[kValueType] = std::move(type);
  return {};
}

Status SetRowKeySchema(const pb::Table& given, bool may_remove, TableSchema& schema) {
  std::string wanted = given.row_key_schema().SerializeAsString();
  const auto present = schema.attributes.find(kRowKeySchema);
  if (present == schema.attributes.end()) {
    if (wanted.empty()) return {};
    STELE_RETURN_IF_ERROR(
        CheckRowKeySchema(given.row_key_schema(), schema).WithContext("row_key_schema"));
    schema.attributes[kRowKeySchema] = std::move(wanted);
  } else if (wanted.empty() && may_remove) {
    schema.attributes.erase(present);
  } else if (wanted != present->second) {
    return Invalid("a row_key_schema cannot be changed, only removed, with ignore_warnings set");
  }
  return {};
}

bool IsRowKeyField(const TableSchema& schema, std::string_view name) {
  const auto key = Stored<pb::Type::Struct>(schema, kRowKeySchema);
  return std::any_of(key.fields().begin(), key.fields().end(),
                     [name](const auto& field) { return field.field_name() == name; });
}

void SetInitialSplits(std::vector<std::string> splits, TableSchema& schema) {
  std::erase(splits, "");
  std::ranges::sort(splits);
  splits.erase(std::unique(splits.begin(), splits.end()), splits.end());
  schema.attributes.erase(kSplits);
  for (size_t step = 1; step <= splits.size(); step *= 2) {
    pb::CreateTableRequest kept;
    for (size_t i = step - 1; i < splits.size(); i += step) {
      kept.add_initial_splits()->set_key(splits[i]);
    }
    if (kept.ByteSizeLong() > kMaxSplitsBytes) continue;
    schema.attributes[kSplits] = kept.SerializeAsString();
    return;
  }
}

std::vector<std::string> InitialSplits(const TableSchema& schema) {
  const auto kept = Stored<pb::CreateTableRequest>(schema, kSplits);
  std::vector<std::string> splits;
  for (const auto& split : kept.initial_splits()) splits.push_back(split.key());
  return splits;
}

}  // namespace stele::bigtable
