// Brings tablets into line with their records: opens, recovers, renews or closes them.
//
// It is the only way in which a node of a cluster comes to serve a tablet. A split, merge or move
// just stops the tablet and commits, or fails to, and leaves the rest to this. Every step can be
// repeated from the start after a failure in any of them.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "cluster/holdings.h"
#include "cluster/seat.h"
#include "node/host.h"
#include "node/memory_budget.h"
#include "node/replay.h"

namespace stele {

// Whether the tablet takes writes as it should, with this node's log and that version's schema.
bool IsServing(const Tablet& tablet, NodeId node, uint64_t schema_version);
// Whether a dead node's log has writes for the record that `held`, if any, has not been given.
bool NeedsReplay(LogId recorded_log, NodeId node, const Tablet* held);

// Thread-safe. What it is given outlives it.
class Opener {
 public:
  Opener(Seat& seat, const TabletEnvironment& environment, MemoryBudget& budget,
         std::shared_ptr<LogWriter> log, Holdings& holdings, TabletHost::OnWork on_opened)
      : seat_(seat),
        environment_(environment),
        budget_(budget),
        log_(std::move(log)),
        holdings_(holdings),
        on_opened_(std::move(on_opened)) {}

  // A failure with some does not hold up the others. REQUIRES: they are claimed.
  Status Align(std::span<const TabletKey> tablets);

 private:
  struct Owned {
    std::shared_ptr<const TableRecord> table;  // Null unless it is live.
    bool dropped = false;                      // Its record says so.
    std::vector<TabletRecord> records;
  };

  Owned ReadOwned(TableId table, std::span<const TabletId> ids) const;
  std::shared_ptr<Tablet> Held(TableId table, TabletId id) const;
  // Those that fail are left out of `tablets`.
  Status OpenAll(std::span<const TabletRecord> records, const std::shared_ptr<LogWriter>& log,
                 TabletsById& tablets);
  void Serve(const TabletsById& tablets);
  // Has requests fail with `cause` for those that are neither open nor known to be damaged.
  void Refuse(TableId table, std::span<const TabletId> ids, const Status& cause);

  // Serves the tablets for reading, with their writes from the log in their memtables.
  Status Recover(LogId log, std::span<const TabletRecord> records);
  Status Replay(LogId log, std::span<const TabletRecord> records);
  Status AlignAll(const std::map<TableId, std::vector<TabletId>>& by_table);
  Status AlignTable(TableId table, std::span<const TabletId> ids);
  Status AlignDeadTable(TableId table, std::span<const TabletId> ids, Owned owned);
  Status Renew(TableId table, std::span<const TabletId> ids);
  // Stops and flushes those that are open, and opens all for writing.
  Status Reopen(TableId table, std::span<const TabletId> ids);
  void Close(TableId table, std::span<const TabletId> ids);

  Seat& seat_;
  const TabletEnvironment& environment_;
  MemoryBudget& budget_;
  const std::shared_ptr<LogWriter> log_;
  Holdings& holdings_;
  const TabletHost::OnWork on_opened_;
};

}  // namespace stele
