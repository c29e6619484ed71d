#include "cluster/load_view.h"

#include <algorithm>
#include <unordered_map>

namespace stele {

LoadView::LoadView(const ClusterState& state, Instant now) {
  std::unordered_map<TabletId, const TabletHeat*> reports;
  for (const auto& [id, node] : state.nodes) {
    NodeLoad& load =
        nodes.emplace_back(NodeLoad{id, state.TakesTablets(id, now), node.record.rate});
    for (const TabletHeat& report : node.record.hottest) {
      const TabletEntry* tablet = state.FindTablet(report.table, report.id);
      // The load of one that has just moved away has gone with it.
      if (tablet != nullptr && tablet->owner != id)
        load.rate = std::max(load.rate - report.rate, 0.0);
      if (tablet != nullptr && tablet->owner == id) reports[report.id] = &report;
    }
  }
  for (const auto& [id, table] : state.tables) {
    if (!table.is_live()) continue;
    for (const auto& [start, tablet] : table.in_order) {
      const NodeEntry* owner = state.FindNode(tablet->owner);
      const bool compacting = owner != nullptr && owner->record.compacting == tablet->id;
      TabletLoad& load = tablets.emplace_back(
          TabletLoad{.table = id,
                     .id = tablet->id,
                     .owner = owner != nullptr ? tablet->owner : 0,
                     .bytes = tablet->bytes,
                     .fixed = table.record->schema.fixed_tablets,
                     .busy = compacting || (owner != nullptr && !tablet->IsOpenForWrites()),
                     .compacting = compacting,
                     .is_compact = tablet->is_compact,
                     .made_nanos = tablet->made_nanos,
                     .placed_nanos = tablet->placed_nanos,
                     .major_nanos = tablet->major_nanos});
      const auto report = reports.find(tablet->id);
      if (report == reports.end()) continue;
      load.rate = report->second->rate;
      load.median = medians.emplace_back(report->second->median);
    }
  }
}

}  // namespace stele
