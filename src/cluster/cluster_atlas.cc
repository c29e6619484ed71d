#include "cluster/cluster_atlas.h"

#include "base/errors.h"
#include "base/shared_round.h"
#include "model/schema_rules.h"
#include "node/host.h"

namespace stele {
namespace {

NodeCard CardOf(const NodeEntry* node, NodeId self) {
  if (node == nullptr) return {};
  const NodeRecord& record = node->record;
  return {record.id, record.address, record.hbase_address, record.id == self};
}

Result<std::vector<Placement>> Walk(const ClusterState& state, NodeId self, TableId id,
                                    std::string_view row, bool reversed, size_t limit) {
  const TableEntry* table = state.FindLiveTable(id);
  if (table == nullptr) return NoSuchTable(id);
  const TableEntry::Order& order = table->in_order;
  auto at = reversed && row.empty() && !order.empty() ? std::prev(order.end()) : table->Find(row);
  if (at == order.end()) return Corruption("the catalog has lost a tablet of table {}", id);
  std::vector<Placement> places;
  while (at != order.end() && places.size() < limit) {
    const TabletEntry& tablet = *at->second;
    places.push_back({tablet.id, tablet.rows, CardOf(state.FindNode(tablet.owner), self),
                      static_cast<uint64_t>(tablet.stored.revision)});
    if (reversed && at == order.begin()) break;
    reversed ? --at : ++at;
  }
  return places;
}

class ClusterAtlas final : public Atlas {
 public:
  ClusterAtlas(const StaySlot& slot, const ClusterMap& map, Peer& self)
      : slot_(slot), map_(map), self_(self) {}

  Result<std::shared_ptr<const TableCard>> Card(std::string_view path, bool may_block) override {
    if (auto card = Find(path); card != nullptr) return card;
    if (!may_block) return WouldBlock();
    STELE_ASSIGN_OR_RETURN(const Path parsed, Path::OfTable(path));
    STELE_RETURN_IF_ERROR(CatchUp());
    if (auto card = Find(parsed.text()); card != nullptr) return card;
    return Fail(Code::kNotFound, "table {} does not exist", parsed.Quoted());
  }

  Result<std::string> PathOf(TableId id, bool /*may_block*/) override {
    STELE_RETURN_IF_ERROR(map_.CheckFresh());
    return map_.Read([id](const ClusterState& state) -> Result<std::string> {
      const TableEntry* table = state.FindLiveTable(id);
      if (table == nullptr || table->card == nullptr) return NoSuchTable(id);
      return table->card->path;
    });
  }

  // A barrier is a commit, and after a failover every client asks at once.
  Status CatchUp() override {
    return barriers_.Run([this] { return Barrier(); });
  }

  Result<std::vector<Placement>> Tablets(TableId table, std::string_view row, bool reversed,
                                         size_t limit) override {
    STELE_ASSIGN_OR_RETURN(const NodeId self, OwnId());
    return map_.Read(
        [&](const ClusterState& state) { return Walk(state, self, table, row, reversed, limit); });
  }

  Result<std::vector<NodeCard>> Nodes() override {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, slot_.Leased());
    STELE_RETURN_IF_ERROR(map_.CheckFresh());
    // Silence is for the master to judge: to a node that is losing the catalog, all fall silent.
    return map_.Read([self = stay->seat().id](const ClusterState& state) {
      std::vector<NodeCard> nodes;
      nodes.reserve(state.nodes.size());
      for (const auto& [id, node] : state.nodes) nodes.push_back(CardOf(&node, self));
      return nodes;
    });
  }

  Result<std::string> ClusterId() override { return self_.ClusterId(); }

 private:
  std::shared_ptr<const TableCard> Find(std::string_view path) const {
    return map_.Read([path](const ClusterState& state) -> std::shared_ptr<const TableCard> {
      const auto name = state.named.find(path);
      return name == state.named.end() ? nullptr : state.tables.at(name->second).card;
    });
  }

  Result<NodeId> OwnId() const {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, slot_.Get());
    STELE_RETURN_IF_ERROR(map_.CheckFresh());
    return stay->seat().id;
  }

  Status Barrier() const {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, slot_.Leased());
    return stay->seat().Barrier();
  }

  const StaySlot& slot_;
  const ClusterMap& map_;
  Peer& self_;
  SharedRound barriers_;
};

}  // namespace

std::unique_ptr<Atlas> NewClusterAtlas(const StaySlot& slot, const ClusterMap& map, Peer& self) {
  return std::make_unique<ClusterAtlas>(slot, map, self);
}

}  // namespace stele
