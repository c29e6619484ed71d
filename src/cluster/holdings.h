// The tablets that a node of a cluster has open, and who is at work on which.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "node/routes.h"

namespace stele {

struct TabletKey {
  TableId table = 0;
  TabletId id = 0;

  auto operator<=>(const TabletKey&) const = default;
};

// Thread-safe.
class Holdings {
 public:
  // Only its holder may open, stop, close or give away these tablets.
  using Claim = std::shared_ptr<const std::vector<TabletKey>>;

  // `on_release` is told of the tables in a claim that has been dropped, and must not wait.
  Holdings(RouteTable& routes, std::function<void(TableId)> on_release)
      : routes_(routes), on_release_(std::move(on_release)) {}

  // Null if any of them is claimed.
  Claim TryClaim(std::vector<TabletKey> tablets);
  // Takes those that are not claimed. Null if there are none.
  Claim ClaimFree(std::vector<TabletKey> tablets);
  // Returns when a claim is dropped, or after `timeout`.
  void AwaitRelease(Duration timeout);

  std::optional<Route> Find(TabletKey tablet) const;
  // The same object for all of a table's tablets: the latest that has been asked for.
  std::shared_ptr<const TableLayout> LayoutFor(const TableRecord& table);
  // Why a tablet that is open turns requests away. Success clears it.
  void NoteTrouble(TableId table, const Status& cause);
  Status Trouble(TableId table) const;

  // In one step, retires the tablets in `closed`, and any that overlap `opened`, and serves those.
  // REQUIRES: all that it retires are stopped. If any is opened, LayoutFor has been called.
  void Replace(TableId table, std::span<const TabletId> closed, std::vector<Route> opened);
  // Forgets a table that no longer exists, unless a tablet of it is open or claimed.
  void Forget(TableId table);
  // Forgets them all.
  void Abandon();

 private:
  struct Table {
    std::shared_ptr<const TableLayout> layout;
    std::map<std::string, Route> by_start;
    std::map<TabletId, std::string> starts;
    Status trouble;
    int64_t clock_nanos = 0;  // The latest that any of its retired tablets reached.
  };

  // These require mutex_.
  Claim Take(std::vector<TabletKey> tablets);
  void Retire(Table& table, TabletId id, std::vector<Route>& retired);
  void Publish(TableId id, const Table& table);

  RouteTable& routes_;
  const std::function<void(TableId)> on_release_;
  mutable std::mutex mutex_;
  std::condition_variable released_;
  std::map<TableId, Table> tables_;
  std::set<TabletKey> claimed_;
};

// For a row that this node does not serve now.
Status NotServedHere(TableId table);

}  // namespace stele
