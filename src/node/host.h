// Keeps a node's open tablets in step with the catalog.
//
// A tablet's range, schema and log never change. Whatever calls for a change (an altered table, a
// split, a failed log, the first write, closing) is met by the same steps: stop and flush the
// tablets that are out of date, commit their new records, and open what the catalog then describes.
// The steps can be repeated from the start after a failure in any of them.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "node/log_keeper.h"
#include "node/retry_gate.h"
#include "node/routes.h"

namespace stele {

// A node starts no log until something is written.
enum class Need : uint8_t { kReads, kWrites };

Status NoSuchTable(TableId table);

// Thread-safe.
class TabletHost {
 public:
  // Told of a tablet that may have work due.
  using OnWork = std::function<void(const std::shared_ptr<Tablet>&)>;

  TabletHost(const TabletEnvironment& environment, RouteTable& routes, LogKeeper& logs,
             OnWork on_work)
      : environment_(environment), routes_(routes), logs_(logs), on_work_(std::move(on_work)) {}

  // Opens a table as its records stand, for reading, and changes nothing. For recovery, which must
  // replay the logs into it before anything else is called.
  Status Load(const TableRecord& table, std::vector<TabletRecord> tablets);

  // kNotFound if the table is gone; its tablets then are too.
  Status Sync(TableId table, Need need);
  // The same for a request that was turned away by `seen`. Does nothing if those routes have been
  // replaced meanwhile.
  Status Refresh(TableId table, const TableRoutes* seen, Need need);

  // Makes `row` the first row of a tablet.
  Status Split(TableId table, std::string_view row);
  // Joins the tablet that starts at `row`, if one does, to the one before it.
  Status Merge(TableId table, std::string_view row);

  // Passes a read's count of dead entries to the tablet that holds `row`. Never waits.
  void AddDeadCount(TableId table, std::string_view row, uint64_t count);

  const RouteTable& routes() const { return routes_; }

 private:
  struct Lane {
    std::mutex mutex;
    std::map<TableId, RetryGate> failing;
  };

  Lane& LaneOf(TableId table) { return lanes_[table % lanes_.size()]; }
  // These require the table's lane.
  Status SyncLocked(TableId table, Need need);
  Status Replace(TableId table, const TableRoutes& old, std::shared_ptr<const TableLayout> layout,
                 const OpenLog& log);
  void Drop(TableId table);
  // Turns a conflict into kNotFound if its cause is that the table has been dropped.
  Status NoticeDrop(TableId table, Status outcome);

  Result<std::vector<TabletRecord>> RecordsBesides(TableId table, const std::vector<Route>& kept);
  Status AddRoutes(std::vector<TabletRecord> records, const OpenLog& log, TableRoutes& table);

  const TabletEnvironment& environment_;
  RouteTable& routes_;
  LogKeeper& logs_;
  const OnWork on_work_;
  std::array<Lane, 61> lanes_;
};

}  // namespace stele
