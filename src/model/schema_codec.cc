#include "model/schema_codec.h"

#include <algorithm>
#include <vector>

#include "base/errors.h"
#include "model/schema.pb.h"
#include "stele/limits.h"

namespace stele {
namespace {

namespace pb = schema_proto;
using AttributeList = google::protobuf::RepeatedPtrField<pb::Attribute>;

void Pack(const Attributes& attributes, AttributeList& out) {
  for (const auto& [key, value] : attributes) {
    pb::Attribute& attribute = *out.Add();
    attribute.set_key(key);
    attribute.set_value(value);
  }
}

void Pack(const Retention& root, pb::Retention& out) {
  std::vector<const Retention*> pending = {&root};
  while (!pending.empty() && static_cast<size_t>(out.nodes_size()) <= kMaxRetentionNodes) {
    const Retention& rule = *pending.back();
    pending.pop_back();
    pb::Retention::Node& node = *out.add_nodes();
    node.set_kind(static_cast<uint32_t>(rule.kind));
    node.set_limit(rule.limit);
    node.set_children(rule.rules.size());
    for (auto child = rule.rules.rbegin(); child != rule.rules.rend(); ++child) {
      pending.push_back(&*child);
    }
  }
}

void Pack(const Family& family, pb::Family& out) {
  out.set_id(family.id);
  out.set_name(family.name);
  Pack(family.retention, *out.mutable_retention());
  out.set_kind(static_cast<uint32_t>(family.kind));
  out.set_order(static_cast<uint32_t>(family.order));
  out.set_group(family.group);
  out.set_value_index(family.value_index);
  out.set_qualifier_index(family.qualifier_index);
  out.set_spatial_index(family.spatial_index);
  out.set_dimensions(family.dimensions);
  Pack(family.attributes, *out.mutable_attributes());
}

void Pack(const AccessGroup& group, pb::AccessGroup& out) {
  out.set_id(group.id);
  out.set_name(group.name);
  out.set_block_bytes(group.block_bytes);
  out.set_codec(static_cast<uint32_t>(group.codec));
  out.set_bloom(static_cast<uint32_t>(group.bloom));
  out.set_bloom_bits_per_key(group.bloom_bits_per_key);
  out.set_in_memory(group.in_memory);
  out.set_index_node_bytes(group.index_node_bytes);
  Pack(group.attributes, *out.mutable_attributes());
}

void Pack(const ReplicaOrigin& origin, pb::ReplicaOrigin& out) {
  out.set_source(origin.source);
  out.set_stream(origin.stream);
  out.set_schema_version(origin.schema_version);
}

template <typename Enum>
Result<Enum> UnpackEnum(uint32_t number, Enum last, std::string_view what) {
  if (number > static_cast<uint32_t>(last)) {
    return NewerFormat("it has the unknown {} {}", what, number);
  }
  return static_cast<Enum>(number);
}

Attributes Unpack(const AttributeList& list) {
  Attributes attributes;
  for (const pb::Attribute& attribute : list) attributes[attribute.key()] = attribute.value();
  return attributes;
}

// Reads the subtree that starts at node `next`, and moves `next` past it.
Result<Retention> UnpackSubtree(const pb::Retention& tree, int& next) {
  if (next == tree.nodes_size()) return Invalid("a retention rule is cut short");
  const pb::Retention::Node& node = tree.nodes(next++);
  Retention rule{.limit = node.limit()};
  STELE_ASSIGN_OR_RETURN(rule.kind,
                         UnpackEnum(node.kind(), Retention::Kind::kIntersection, "retention kind"));
  for (uint64_t i = 0; i < node.children(); ++i) {
    STELE_ASSIGN_OR_RETURN(rule.rules.emplace_back(), UnpackSubtree(tree, next));
  }
  return rule;
}

Result<Retention> Unpack(const pb::Retention& tree) {
  if (tree.nodes().empty()) return Retention();
  if (static_cast<size_t>(tree.nodes_size()) > kMaxRetentionNodes) {
    return Invalid("a retention rule has more than {} parts", kMaxRetentionNodes);
  }
  int next = 0;
  STELE_ASSIGN_OR_RETURN(Retention rule, UnpackSubtree(tree, next));
  if (next != tree.nodes_size()) return Invalid("a retention rule has parts left over");
  return rule;
}

Result<Family> Unpack(const pb::Family& in) {
  Family family{.name = in.name(),
                .group = in.group(),
                .value_index = in.value_index(),
                .qualifier_index = in.qualifier_index(),
                .spatial_index = in.spatial_index(),
                .dimensions = in.dimensions(),
                .attributes = Unpack(in.attributes()),
                .id = in.id()};
  STELE_ASSIGN_OR_RETURN(family.retention, Unpack(in.retention()));
  STELE_ASSIGN_OR_RETURN(family.kind, UnpackEnum(in.kind(), FamilyKind::kMax, "family kind"));
  STELE_ASSIGN_OR_RETURN(family.order,
                         UnpackEnum(in.order(), VersionOrder::kOldestFirst, "version order"));
  return family;
}

Result<AccessGroup> Unpack(const pb::AccessGroup& in) {
  AccessGroup group{.name = in.name(),
                    .block_bytes = in.block_bytes(),
                    .bloom_bits_per_key = in.bloom_bits_per_key(),
                    .in_memory = in.in_memory(),
                    .index_node_bytes = in.index_node_bytes(),
                    .attributes = Unpack(in.attributes()),
                    .id = in.id()};
  STELE_ASSIGN_OR_RETURN(group.codec, UnpackEnum(in.codec(), Codec::kZlib, "codec"));
  STELE_ASSIGN_OR_RETURN(group.bloom,
                         UnpackEnum(in.bloom(), BloomKind::kRowColumn, "Bloom filter kind"));
  return group;
}

Status Parse(std::string_view bytes, std::string_view what, google::protobuf::MessageLite& out) {
  if (bytes.size() > kMaxSchemaBytes) {
    return Invalid("a {} of {} bytes is over the limit of {}", what, bytes.size(), kMaxSchemaBytes);
  }
  if (!out.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return Invalid("a {} is malformed", what);
  }
  return {};
}

}  // namespace

std::string EncodeSchema(const TableSchema& schema) {
  pb::TableSchema out;
  out.set_version(schema.version);
  out.set_unit(static_cast<uint32_t>(schema.unit));
  out.set_fixed_tablets(schema.fixed_tablets);
  out.set_change_retention_seconds(schema.change_retention.count());
  out.set_change_stream_id(schema.change_stream_id);
  for (const Family& family : schema.families) Pack(family, *out.add_families());
  for (const AccessGroup& group : schema.groups) Pack(group, *out.add_groups());
  Pack(schema.attributes, *out.mutable_attributes());
  if (schema.replica_of) Pack(*schema.replica_of, *out.mutable_replica_of());
  return out.SerializeAsString();
}

std::string EncodeRetention(const Retention& rule) {
  pb::Retention out;
  Pack(rule, out);
  return out.SerializeAsString();
}

Result<TableSchema> DecodeSchema(std::string_view bytes) {
  pb::TableSchema in;
  STELE_RETURN_IF_ERROR(Parse(bytes, "schema", in));
  if (static_cast<size_t>(std::max(in.families_size(), in.groups_size())) > kMaxFamilies) {
    return Invalid("a table has at most {} families, and as many access groups", kMaxFamilies);
  }
  TableSchema schema{.attributes = Unpack(in.attributes()), .version = in.version()};
  STELE_ASSIGN_OR_RETURN(schema.unit, UnpackEnum(in.unit(), TimeUnit::kRaw, "time unit"));
  schema.fixed_tablets = in.fixed_tablets();
  if (const pb::ReplicaOrigin& origin = in.replica_of(); in.has_replica_of()) {
    schema.replica_of = {origin.source(), origin.stream(), origin.schema_version()};
  }
  schema.change_retention = std::chrono::seconds(in.change_retention_seconds());
  schema.change_stream_id = in.change_stream_id();
  for (const pb::Family& family : in.families()) {
    STELE_ASSIGN_OR_RETURN(schema.families.emplace_back(), Unpack(family));
  }
  for (const pb::AccessGroup& group : in.groups()) {
    STELE_ASSIGN_OR_RETURN(schema.groups.emplace_back(), Unpack(group));
  }
  return schema;
}

Result<Retention> DecodeRetention(std::string_view bytes) {
  pb::Retention in;
  STELE_RETURN_IF_ERROR(Parse(bytes, "retention rule", in));
  return Unpack(in);
}

}  // namespace stele
