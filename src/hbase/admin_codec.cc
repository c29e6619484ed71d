#include "hbase/admin_codec.h"

#include "base/errors.h"

namespace stele::hbase {
namespace {

// These two take a table's message and descriptor, or a family's.
template <typename Descriptor, typename Message>
Descriptor DecodeEntries(const Message& message) {
  Descriptor descriptor;
  for (const auto& pair : message.attributes()) descriptor.values[pair.first()] = pair.second();
  descriptor.configuration = Decode(message.configuration());
  return descriptor;
}

template <typename Descriptor, typename Message>
void EncodeEntries(const Descriptor& descriptor, Message& message) {
  for (const auto& [key, value] : descriptor.values) {
    pb::admin::BytesBytesPair& pair = *message.add_attributes();
    pair.set_first(key);
    pair.set_second(value);
  }
  Encode(descriptor.configuration, *message.mutable_configuration());
}

}  // namespace

Outcome Decode(const pb::TableName& message, TableName& name) {
  const std::string space = message.namespace_().empty() ? "default" : message.namespace_();
  const std::string text = space + ":" + message.qualifier();
  std::optional<TableName> parsed = TableName::Parse(text);
  if (!parsed) return Invalid("{} is no name for a table", Quoted(text));
  name = std::move(*parsed);
  return {};
}

Attributes Decode(const StringPairs& pairs) {
  Attributes entries;
  for (const pb::admin::NameStringPair& pair : pairs) entries[pair.name()] = pair.value();
  return entries;
}

FamilyDescriptor Decode(const pb::admin::ColumnFamilySchema& message) {
  auto family = DecodeEntries<FamilyDescriptor>(message);
  family.name = message.name();
  return family;
}

TableDescriptor Decode(const pb::admin::TableSchema& message) {
  auto table = DecodeEntries<TableDescriptor>(message);
  for (const auto& family : message.column_families()) table.families.push_back(Decode(family));
  return table;
}

void Encode(const TableName& name, pb::TableName& message) {
  message.set_namespace_(name.space);
  message.set_qualifier(name.name);
}

void Encode(const Attributes& entries, StringPairs& pairs) {
  for (const auto& [key, value] : entries) {
    pb::admin::NameStringPair& pair = *pairs.Add();
    pair.set_name(key);
    pair.set_value(value);
  }
}

void Encode(const TableName& name, const TableDescriptor& descriptor,
            pb::admin::TableSchema& message) {
  Encode(name, *message.mutable_table_name());
  EncodeEntries(descriptor, message);
  for (const FamilyDescriptor& family : descriptor.families) {
    pb::admin::ColumnFamilySchema& part = *message.add_column_families();
    part.set_name(family.name);
    EncodeEntries(family, part);
  }
}

}  // namespace stele::hbase
