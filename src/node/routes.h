// Which tablet serves which row.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "tablet/tablet.h"

namespace stele {

struct Route {
  TabletId id = 0;
  KeyRange rows;
  // Null if it is damaged, or is not open on this node, as `damage` then says. The rest of the
  // table is still served.
  std::shared_ptr<Tablet> tablet;
  Status damage;
};

// Immutable once published.
struct TableRoutes {
  std::shared_ptr<const TableLayout> layout;  // The latest. A tablet's own may be behind.
  std::vector<Route> routes;                  // They tile the table.

  size_t IndexOf(std::string_view row) const;
  const Route& Of(std::string_view row) const { return routes[IndexOf(row)]; }
  // The route of the rows just below `end`, or the last if `end` is empty.
  const Route& Before(std::string_view end) const;
};

// Thread-safe.
class RouteTable {
 public:
  // Null if the table is not here.
  std::shared_ptr<const TableRoutes> Find(TableId table) const;
  // Null removes the table.
  void Publish(TableId table, std::shared_ptr<const TableRoutes> routes);

  std::vector<TableId> Tables() const;
  std::vector<std::shared_ptr<Tablet>> Tablets() const;

 private:
  mutable std::mutex mutex_;
  std::map<TableId, std::shared_ptr<const TableRoutes>> tables_;
};

}  // namespace stele
