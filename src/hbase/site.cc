#include "hbase/site.h"

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "base/errors.h"
#include "hbasemodel/tables.h"
#include "net/address.h"

namespace stele::hbase {
namespace {

pb::ServerName NameFor(const std::string& host, uint16_t port, uint64_t start_code) {
  pb::ServerName name;
  name.set_host_name(host);
  name.set_port(port);
  name.set_start_code(start_code);
  return name;
}

uint64_t WallMillis() { return static_cast<uint64_t>(SystemClock().WallNanos() / 1'000'000); }

Status NoRegion(std::string_view name) {
  return Fail(Code::kNotFound, "there is no region {}", Quoted(name));
}

Result<Region> FindByName(Atlas& atlas, std::string_view text) {
  const std::optional<RegionName> name = RegionName::Parse(text);
  if (!name) return NoRegion(text);
  const std::optional<TableName> table = TableName::Parse(name->table);
  if (!table) return NoRegion(text);
  STELE_ASSIGN_OR_RETURN(auto card, atlas.Card(table->Path(), true));
  STELE_ASSIGN_OR_RETURN(auto places, atlas.Tablets(card->id, name->start, false, 1));
  if (places.empty() || places[0].tablet != name->id || places[0].rows.start != name->start) {
    return NoRegion(text);
  }
  return Region{*table, std::move(card), std::move(places[0])};
}

Result<Region> FindByHash(Atlas& atlas, const TableName& table, std::string_view hash) {
  constexpr size_t kPageTablets = 1024;
  STELE_ASSIGN_OR_RETURN(auto card, atlas.Card(table.Path(), true));
  const std::string text = table.Text();
  std::string row;
  do {
    STELE_ASSIGN_OR_RETURN(auto places, atlas.Tablets(card->id, row, false, kPageTablets));
    for (Placement& place : places) {
      if (RegionName{text, place.rows.start, place.tablet}.Encoded() == hash) {
        return Region{table, std::move(card), std::move(place)};
      }
    }
    row = places.empty() ? "" : places.back().rows.end;
  } while (!row.empty());
  return NoRegion(hash);
}

}  // namespace

std::string Region::Name() const {
  return RegionName{table.Text(), place.rows.start, place.tablet}.Text();
}

void Region::Describe(pb::RegionInfo& info) const {
  info.set_region_id(place.tablet);
  info.mutable_table_name()->set_namespace_(table.space);
  info.mutable_table_name()->set_qualifier(table.name);
  info.set_start_key(place.rows.start);
  info.set_end_key(place.rows.end);
  info.set_offline(false);
  info.set_split(false);
  info.set_replica_id(0);
}

Site::Site(const Backing& backing, std::string host, uint16_t port)
    : backing_(backing), host_(std::move(host)), port_(port), start_code_(WallMillis()) {}

// In a cluster the start code is the node's id, which the others know too.
pb::ServerName Site::Self() const {
  if (!backing_.is_embedded()) {
    if (const auto nodes = backing_.atlas.Nodes(); nodes.ok()) {
      const auto self = std::ranges::find_if(*nodes, &NodeCard::is_self);
      if (self != nodes->end()) return NameFor(host_, port_, self->id);
    }
  }
  return NameFor(host_, port_, start_code_);
}

std::optional<pb::ServerName> Site::NameOf(const NodeCard& node) const {
  if (node.is_self) return NameFor(host_, port_, backing_.is_embedded() ? start_code_ : node.id);
  if (node.id == 0 || node.hbase_address.empty()) return std::nullopt;
  const auto addresses = net::ParseAddresses(node.hbase_address, 0);
  if (!addresses.ok()) return std::nullopt;
  return NameFor(addresses->front().host, addresses->front().port, node.id);
}

Result<Region> Site::FindRegion(const pb::RegionSpecifier& region) const {
  STELE_RETURN_IF_ERROR(backing_.atlas.CatchUp());
  // Clients call an encoded name a full one at times.
  if (region.value().find(',') != std::string::npos) {
    return FindByName(backing_.atlas, region.value());
  }
  STELE_ASSIGN_OR_RETURN(const std::vector<TableName> tables, Tables(backing_).List());
  for (const TableName& table : tables) {
    Result<Region> found = FindByHash(backing_.atlas, table, region.value());
    if (found.status().code() != Code::kNotFound) return found;
  }
  return NoRegion(region.value());
}

}  // namespace stele::hbase
