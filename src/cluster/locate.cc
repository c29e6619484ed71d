#include "cluster/locate.h"

#include "base/errors.h"
#include "catalog/record_store.h"
#include "node/host.h"

namespace stele {
namespace {

// On each side. Fewer if their keys are long.
constexpr size_t kNeighbours = 256;
constexpr size_t kNeighbourBytes = size_t{64} << 10;

Result<std::vector<Location>> Around(const ClusterState& state, TableId id,
                                     const std::optional<std::string>& row) {
  const TableEntry* table = state.FindLiveTable(id);
  if (table == nullptr) return NoSuchTable(id);
  const TableEntry::Order& order = table->in_order;
  auto first = row || order.empty() ? table->Find(row.value_or("")) : std::prev(order.end());
  if (first == order.end()) return Corruption("the catalog has lost a tablet of table {}", id);

  auto last = first;
  for (size_t count = 0, bytes = 0; count < kNeighbours && bytes < kNeighbourBytes; ++count) {
    const KeyRange& low = first->second->rows;
    const KeyRange& high = last->second->rows;
    bytes += low.start.size() + high.end.size();
    if (first != order.begin() && std::prev(first)->second->rows.end == low.start) --first;
    if (std::next(last) != order.end() && std::next(last)->second->rows.start == high.end) ++last;
  }
  std::vector<Location> locations;
  for (++last; first != last; ++first) {
    const TabletEntry& tablet = *first->second;
    locations.push_back({tablet.id, tablet.rows, state.AddressOf(tablet.owner)});
  }
  return locations;
}

}  // namespace

Result<std::vector<Location>> LocateTablets(const ClusterMap& map, Catalog& catalog, TableId table,
                                            const std::optional<std::string>& row) {
  STELE_RETURN_IF_ERROR(map.CheckFresh());
  auto locations = map.Read([&](const ClusterState& state) { return Around(state, table, row); });
  if (locations.status().code() != Code::kNotFound) return locations;
  STELE_ASSIGN_OR_RETURN(const auto record, RecordStore(catalog).FindTable(table));
  if (!record || !record->is_live()) return locations;
  return Fail(Code::kUnavailable, "this node has not yet heard of table {}", table);
}

}  // namespace stele
