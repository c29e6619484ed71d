// Splitting, merging, emptying and moving regions.
#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "hbase/admin_codec.h"
#include "hbase/admin_desk.h"
#include "hbasemodel/settings.h"
#include "service/gate.h"
#include "service/middle_row.h"

namespace stele::hbase {
namespace {

using namespace pb::admin;

Outcome FindRegion(AdminDesk& desk, const pb::RegionSpecifier& name, Region& region) {
  Result<Region> found = desk.site.FindRegion(name);
  if (found.status().code() == Code::kNotFound) {
    return {Exception::kUnknownRegion, std::string(found.status().message())};
  }
  STELE_ASSIGN_OR_RETURN(region, std::move(found));
  STELE_RETURN_IF_ERROR(
      Require(desk.site.backing(), kAdminRight, region.card->path, "change region"));
  if (IsDisabled(region.card->schema)) return {Exception::kTableNotEnabled, region.table.Text()};
  return {};
}

Outcome FindRegion(AdminDesk& desk, const pb::RegionInfo& info, Region& region) {
  TableName table;
  STELE_RETURN_IF_THROWN(Decode(info.table_name(), table));
  pb::RegionSpecifier name;
  name.set_value(RegionName{table.Text(), info.start_key(), info.region_id()}.Text());
  return FindRegion(desk, name, region);
}

Status CheckAllowed(const Region& region, const std::string& key) {
  if (FlagOf(DescriptorOf(region.card->schema).Settings(), key, true)) return {};
  return Invalid("table {} has {} set to false", region.table.Text(), key);
}

// Whether the split has been made already, as by an attempt whose answer was lost.
bool StartsRegion(AdminDesk& desk, const pb::TableName& table, const std::string& row) {
  TableName name;
  std::shared_ptr<const TableCard> card;
  if (row.empty() || !Decode(table, name).ok() || !desk.tables.Find(name, card).ok()) return false;
  const auto places = desk.atlas.Tablets(card->id, row, false, 1);
  return places.ok() && !places->empty() && places->front().rows.start == row;
}

Outcome SplitRegion(AdminDesk& desk, const SplitTableRegionRequest& request, Nonce /*nonce*/) {
  std::string row = request.split_row();
  Region region;
  if (Outcome found = FindRegion(desk, request.region_info(), region); !found.ok()) {
    const bool is_gone = found.exception() == Exception::kUnknownRegion;
    return is_gone && StartsRegion(desk, request.region_info().table_name(), row) ? Outcome()
                                                                                  : found;
  }
  STELE_RETURN_IF_ERROR(CheckAllowed(region, "SPLIT_ENABLED"));
  if (row.empty()) {
    STELE_ASSIGN_OR_RETURN(
        row, ScanForMiddleRow(desk.site.backing().routed, region.card->id, region.place.rows));
    if (row.empty()) return Invalid("a region with under two rows has no middle to split at");
  }
  if (row == region.place.rows.start || !region.place.rows.Contains(row)) {
    return Invalid("row {} is not inside region {}", Quoted(row), Quoted(region.Name()));
  }
  return desk.admin.Split(region.card->id, row);
}

Outcome MergeTableRegions(AdminDesk& desk, const MergeTableRegionsRequest& request,
                          Nonce /*nonce*/) {
  std::vector<Region> regions;
  for (const pb::RegionSpecifier& name : request.region()) {
    Outcome found = FindRegion(desk, name, regions.emplace_back());
    if (found.exception() == Exception::kTableNotEnabled) {
      return {Exception::kMergeRegion, fmt::format("table {} is disabled", found.message())};
    }
    if (!found.ok()) return found;
    const auto is_same = [&regions](const Region& other) {
      return other.place.tablet == regions.back().place.tablet;
    };
    if (std::ranges::count_if(regions, is_same) > 1) {
      return {Exception::kMergeRegion, "a region cannot merge with itself"};
    }
    if (regions.back().card->id != regions.front().card->id) {
      return {Exception::kMergeRegion, "regions of different tables cannot merge"};
    }
  }
  if (regions.size() < 2) return {Exception::kMergeRegion, "a merge takes two regions or more"};
  STELE_RETURN_IF_ERROR(CheckAllowed(regions.front(), "MERGE_ENABLED"));
  std::ranges::sort(regions, {}, [](const Region& region) { return region.place.rows.start; });
  for (size_t i = 1; i < regions.size(); ++i) {
    if (regions[i - 1].place.rows.end == regions[i].place.rows.start) continue;
    if (request.forcible()) return Unsupported("merging regions that are not adjacent");
    return {Exception::kMergeRegion, "the regions are not adjacent"};
  }
  for (size_t i = 1; i < regions.size(); ++i) {
    STELE_RETURN_IF_ERROR(desk.admin.Merge(regions[i].card->id, regions[i].place.rows.start));
  }
  return {};
}

Outcome TruncateRegion(AdminDesk& desk, const TruncateRegionRequest& request, Nonce nonce) {
  Region region;
  STELE_RETURN_IF_THROWN(FindRegion(desk, request.region_info(), region));
  return desk.tables.DeleteRows(region.card->id, region.place.rows, nonce);
}

// A name with an old start code still finds the node that now has its address.
Result<NodeCard> FindNode(AdminDesk& desk, const pb::ServerName& wanted) {
  STELE_ASSIGN_OR_RETURN(const std::vector<NodeCard> nodes, desk.atlas.Nodes());
  for (const NodeCard& node : nodes) {
    const std::optional<pb::ServerName> name = desk.site.NameOf(node);
    if (name && name->port() == wanted.port() &&
        EqualsIgnoringCase(name->host_name(), wanted.host_name())) {
      return node;
    }
  }
  return Invalid("no server is at {}, port {}", Quoted(wanted.host_name()), wanted.port());
}

// Another node that takes tablets if there is one, and else the owner.
Result<NodeId> AnyOtherNode(AdminDesk& desk, const Region& region) {
  STELE_ASSIGN_OR_RETURN(ClusterInfo cluster, desk.admin.Describe());
  std::erase_if(cluster.nodes, [&region](const NodeInfo& node) {
    return node.id == region.place.owner.id || node.state != NodeState::kServing;
  });
  if (cluster.nodes.empty()) return region.place.owner.id;
  return std::ranges::min(cluster.nodes, {}, &NodeInfo::tablets).id;
}

Outcome MoveRegion(AdminDesk& desk, const MoveRegionRequest& request, pb::Empty& /*response*/) {
  Region region;
  STELE_RETURN_IF_THROWN(FindRegion(desk, request.region(), region));
  NodeId target = region.place.owner.id;
  if (request.has_dest_server_name()) {
    STELE_ASSIGN_OR_RETURN(const NodeCard node, FindNode(desk, request.dest_server_name()));
    target = node.id;
  } else if (!desk.site.backing().is_embedded()) {
    STELE_ASSIGN_OR_RETURN(target, AnyOtherNode(desk, region));
  }
  if (target == region.place.owner.id) return {};
  return desk.admin.Move(region.card->id, region.place.rows.start, std::to_string(target));
}

template <bool kDrained>
Outcome Drain(AdminDesk& desk, const ListDecommissionedRegionServersResponse& request,
              pb::Empty& /*response*/) {
  for (const pb::ServerName& name : request.server_name()) {
    STELE_ASSIGN_OR_RETURN(const NodeCard node, FindNode(desk, name));
    STELE_RETURN_IF_ERROR(desk.admin.Drain(std::to_string(node.id), kDrained));
  }
  return {};
}

}  // namespace

void AddRegionMethods(AdminMethodList& methods) {
  methods.AddProcedure("SplitRegion", SplitRegion);
  methods.AddProcedure("MergeTableRegions", MergeTableRegions);
  methods.AddProcedure("TruncateRegion", TruncateRegion);
  methods.Add(kMasterService, "MoveRegion", MoveRegion);
  methods.Add(kMasterService, "DecommissionRegionServers", Drain<true>);
  methods.Add(kMasterService, "RecommissionRegionServer", Drain<false>);
}

}  // namespace stele::hbase
