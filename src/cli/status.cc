// `stele status`.
#include "base/errors.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/report_text.h"
#include "service/control_text.h"

namespace stele::cli {
namespace {

const char* StateName(NodeState state) {
  if (state == NodeState::kServing) return "serving";
  return state == NodeState::kDraining ? "draining" : "silent";
}

bool HasRisingKeys(const HotSpot& spot) { return spot.cause == HotSpot::Cause::kRisingKeys; }

const char* Advice(const HotSpot& spot) {
  return HasRisingKeys(spot)
             ? "Its keys keep rising, so after any split the last half still takes every write. "
               "Start each key with something that varies, such as its source or a hash."
             : "Its requests go to one row, and a split cannot divide a row. Spread that row over "
               "several, such as a counter in shards, or cache its reads.";
}

Json AsJson(const ClusterInfo& cluster) {
  Json nodes = Json::array();
  for (const NodeInfo& node : cluster.nodes) {
    nodes.push_back({{"id", node.id},
                     {"address", node.address},
                     {"version", node.version},
                     {"state", StateName(node.state)},
                     {"master", node.is_master},
                     {"tablets", node.tablets},
                     {"bytes", node.bytes},
                     {"unflushed_bytes", node.unflushed_bytes},
                     {"requests_per_second", node.requests_per_second},
                     {"trouble", node.trouble}});
  }
  Json spots = Json::array();
  for (const HotSpot& spot : cluster.hot_spots) {
    spots.push_back({{"table", spot.table},
                     {"tablet", spot.tablet},
                     {"start", Escaped(spot.rows.start)},
                     {"end", Escaped(spot.rows.end)},
                     {"node", spot.node},
                     {"requests_per_second", spot.requests_per_second},
                     {"cause", HasRisingKeys(spot) ? "rising_keys" : "one_row"},
                     {"advice", Advice(spot)}});
  }
  Json pauses = Json::array();
  for (const PauseInfo& pause : cluster.pauses) {
    pauses.push_back({{"upkeep", UpkeepName(pause.upkeep)}, {"table", pause.table}});
  }
  return {{"id", cluster.id},
          {"catalog", cluster.catalog},
          {"store", cluster.store},
          {"log_store", cluster.log_store},
          {"nodes", nodes},
          {"tables", cluster.tables},
          {"tablets", cluster.tablets},
          {"unserved_tablets", cluster.unserved_tablets},
          {"hot_spots", spots},
          {"pauses", pauses}};
}

void PrintNodes(const std::vector<NodeInfo>& nodes) {
  std::vector<std::vector<std::string>> lines = {{"ADDRESS", "ID", "VERSION", "STATE", "MASTER",
                                                  "TABLETS", "BYTES", "UNFLUSHED", "REQUESTS/S"}};
  for (const NodeInfo& node : nodes) {
    lines.push_back({node.address, std::to_string(node.id), node.version, StateName(node.state),
                     node.is_master ? "yes" : "-", std::to_string(node.tablets),
                     std::to_string(node.bytes), std::to_string(node.unflushed_bytes),
                     std::to_string(node.requests_per_second)});
  }
  PrintColumns("<><<<>>>>", std::move(lines));
}

void PrintTotals(const ClusterInfo& cluster) {
  NodeInfo sum;
  for (const NodeInfo& node : cluster.nodes) {
    sum.bytes += node.bytes;
    sum.unflushed_bytes += node.unflushed_bytes;
    sum.requests_per_second += node.requests_per_second;
  }
  fmt::print("{}, {}, {}, {} in files, {} unflushed, {} a second\n",
             Counted(cluster.nodes.size(), "node"), Counted(cluster.tables, "table"),
             Counted(cluster.tablets, "tablet"), Counted(sum.bytes, "byte"), sum.unflushed_bytes,
             Counted(sum.requests_per_second, "request"));
}

void PrintWarnings(const ClusterInfo& cluster) {
  for (const PauseInfo& pause : cluster.pauses) PrintLine("Paused: " + PauseText(pause));
  if (cluster.unserved_tablets > 0) {
    fmt::print("Unserved: {}\n", Counted(cluster.unserved_tablets, "tablet"));
  }
  for (const NodeInfo& node : cluster.nodes) {
    if (node.trouble.empty()) continue;
    PrintLine(fmt::format("Trouble on {}: {}", node.address, node.trouble));
  }
  for (const HotSpot& spot : cluster.hot_spots) {
    PrintLine(fmt::format("Hot spot: tablet {} of {}, from {} to {}, on {}, with {} a second",
                          spot.tablet, spot.table, Bound(spot.rows.start), Bound(spot.rows.end),
                          spot.node, Counted(spot.requests_per_second, "request")));
    fmt::print("  {}\n", Advice(spot));
  }
}

}  // namespace

void ShowStatus(const Target& target, bool json) {
  const ClusterInfo cluster = target.Reach()->Describe().value();
  if (json) {
    PrintJson(AsJson(cluster));
    return;
  }
  if (!cluster.id.empty()) {
    PrintColumns("<<", {{"Cluster", cluster.id},
                        {"Catalog", cluster.catalog},
                        {"Store", cluster.store},
                        {"Log store", cluster.log_store}});
    PrintLine("");
  }
  PrintNodes(cluster.nodes);
  PrintLine("");
  PrintTotals(cluster);
  PrintWarnings(cluster);
}

}  // namespace stele::cli
