#include "cluster/node_record.h"

#include <charconv>
#include <cstring>

#include "base/errors.h"
#include "cluster/node_record.pb.h"

namespace stele {
namespace {

namespace pb = cluster_proto;

constexpr size_t kIdDigits = 16;

Status Malformed(const CatalogEntry& entry) {
  return Corruption("catalog entry {} is damaged: it is malformed", Quoted(entry.key));
}

}  // namespace

std::string NodeKey(NodeId node) { return fmt::format("{}{:016x}", kNodesPrefix, node); }
std::string FenceKey(NodeId node) { return fmt::format("{}{:016x}", kFencesPrefix, node); }
std::string DrainKey(NodeId node) { return fmt::format("{}{:016x}", kDrainsPrefix, node); }

uint64_t IdInKey(std::string_view key, size_t offset) {
  uint64_t id = 0;
  if (key.size() < offset + kIdDigits) return 0;
  std::from_chars(&key[offset], &key[offset] + kIdDigits, id, 16);
  return id;
}

CatalogTransaction Removal(NodeId node) {
  return {.deletes = {NodeKey(node), FenceKey(node), DrainKey(node)}};
}

CatalogTransaction Eviction(const NodeRecord& silent) {
  CatalogTransaction eviction = Removal(silent.id);
  eviction.expected.emplace_back(NodeKey(silent.id), silent.revision);
  return eviction;
}

std::string EncodeCluster(const ClusterRecord& cluster) {
  pb::Cluster out;
  out.set_id(cluster.id);
  out.set_nonce(cluster.nonce);
  out.set_generation(cluster.generation);
  out.set_recovering(cluster.recovering);
  return out.SerializeAsString();
}

Result<ClusterRecord> DecodeCluster(const CatalogEntry& entry) {
  pb::Cluster in;
  if (!in.ParseFromString(entry.value) || in.id().empty()) return Malformed(entry);
  ClusterRecord cluster{in.id(), in.nonce(), entry.revision, in.generation(), in.recovering()};
  // Each node that joins rewrites it.
  if (EncodeCluster(cluster).size() < entry.value.size()) {
    return NewerFormat("catalog entry {} has unknown fields", Quoted(entry.key));
  }
  return cluster;
}

std::string EncodeNotice(const CheckpointNotice& notice) {
  pb::CheckpointNotice out;
  out.set_revision(notice.revision);
  out.set_made_nanos(notice.made_nanos);
  return out.SerializeAsString();
}

Result<CheckpointNotice> DecodeNotice(const CatalogEntry& entry) {
  pb::CheckpointNotice in;
  if (!in.ParseFromString(entry.value)) return Malformed(entry);
  return CheckpointNotice{in.revision(), in.made_nanos()};
}

std::string EncodeNode(const NodeRecord& node) {
  pb::Node out;
  out.set_address(node.address);
  out.set_hbase_address(node.hbase_address);
  out.set_version(node.version);
  out.set_protocol(node.protocol);
  out.set_oldest_protocol(node.oldest_protocol);
  out.set_lease_nanos(node.lease.count());
  out.set_ready(node.ready);
  out.set_rate(static_cast<float>(node.rate));
  out.set_unflushed_bytes(node.unflushed_bytes);
  for (const TabletHeat& tablet : node.hottest) {
    pb::TabletHeat& report = *out.add_hottest();
    report.set_table(tablet.table);
    report.set_id(tablet.id);
    report.set_rate(static_cast<float>(tablet.rate));
    report.set_median(tablet.median);
    report.set_incurable(tablet.incurable ? static_cast<uint32_t>(*tablet.incurable) + 1 : 0);
  }
  out.set_compacting(node.compacting);
  out.set_trouble(node.trouble);
  out.set_probes_passed(node.probes_passed);
  return out.SerializeAsString();
}

Result<NodeRecord> DecodeNode(const CatalogEntry& entry) {
  pb::Node in;
  if (!in.ParseFromString(entry.value) || in.lease_nanos() <= 0) return Malformed(entry);
  NodeRecord node{.id = IdInKey(entry.key, std::strlen(kNodesPrefix)),
                  .address = in.address(),
                  .hbase_address = in.hbase_address(),
                  .version = in.version(),
                  .protocol = in.protocol(),
                  .oldest_protocol = in.oldest_protocol(),
                  .lease = Duration(in.lease_nanos()),
                  .ready = in.ready(),
                  .rate = in.rate(),
                  .unflushed_bytes = in.unflushed_bytes(),
                  .compacting = in.compacting(),
                  .trouble = in.trouble(),
                  .probes_passed = in.probes_passed(),
                  .revision = entry.revision};
  for (const pb::TabletHeat& report : in.hottest()) {
    TabletHeat tablet{report.table(), report.id(), report.rate(), report.median()};
    if (const uint32_t cause = report.incurable() - 1;
        cause <= static_cast<uint32_t>(HotSpot::Cause::kOneRow)) {
      tablet.incurable = static_cast<HotSpot::Cause>(cause);
    }
    node.hottest.push_back(std::move(tablet));
  }
  return node;
}

Result<std::vector<NodeRecord>> ListNodes(Catalog& catalog) {
  STELE_ASSIGN_OR_RETURN(const std::vector<CatalogEntry> entries, catalog.List(kNodesPrefix));
  std::vector<NodeRecord> nodes;
  for (const CatalogEntry& entry : entries) {
    STELE_ASSIGN_OR_RETURN(nodes.emplace_back(), DecodeNode(entry));
  }
  return nodes;
}

}  // namespace stele
