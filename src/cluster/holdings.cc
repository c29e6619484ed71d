#include "cluster/holdings.h"

#include <algorithm>

#include "base/errors.h"

namespace stele {

Status NotServedHere(TableId table) {
  return Fail(Code::kUnavailable, "a tablet of table {} is changing hands or shape", table);
}

Holdings::Claim Holdings::Take(std::vector<TabletKey> tablets) {
  claimed_.insert(tablets.begin(), tablets.end());
  const auto release = [this](const std::vector<TabletKey>* pointer) {
    const std::unique_ptr<const std::vector<TabletKey>> claim(pointer);
    std::set<TableId> tables;
    std::unique_lock lock(mutex_);
    for (const TabletKey& tablet : *claim) {
      claimed_.erase(tablet);
      tables.insert(tablet.table);
    }
    released_.notify_all();
    lock.unlock();
    for (const TableId table : tables) on_release_(table);
  };
  return {new std::vector<TabletKey>(std::move(tablets)), release};
}

Holdings::Claim Holdings::TryClaim(std::vector<TabletKey> tablets) {
  const std::lock_guard lock(mutex_);
  const auto is_claimed = [this](const TabletKey& tablet) { return claimed_.contains(tablet); };
  return std::ranges::any_of(tablets, is_claimed) ? nullptr : Take(std::move(tablets));
}

Holdings::Claim Holdings::ClaimFree(std::vector<TabletKey> tablets) {
  const std::lock_guard lock(mutex_);
  std::erase_if(tablets, [this](const TabletKey& tablet) { return claimed_.contains(tablet); });
  return tablets.empty() ? nullptr : Take(std::move(tablets));
}

void Holdings::AwaitRelease(Duration timeout) {
  std::unique_lock lock(mutex_);
  released_.wait_for(lock, timeout);
}

std::optional<Route> Holdings::Find(TabletKey tablet) const {
  const std::lock_guard lock(mutex_);
  const auto table = tables_.find(tablet.table);
  if (table == tables_.end()) return std::nullopt;
  const auto start = table->second.starts.find(tablet.id);
  if (start == table->second.starts.end()) return std::nullopt;
  return table->second.by_start.at(start->second);
}

std::shared_ptr<const TableLayout> Holdings::LayoutFor(const TableRecord& table) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const TableLayout>& layout = tables_[table.id].layout;
  if (layout == nullptr || layout->schema().version < table.schema.version) {
    layout = std::make_shared<TableLayout>(table.schema);
  }
  return layout;
}

void Holdings::NoteTrouble(TableId table, const Status& cause) {
  const std::lock_guard lock(mutex_);
  if (const auto found = tables_.find(table); found != tables_.end()) found->second.trouble = cause;
}

Status Holdings::Trouble(TableId table) const {
  const std::lock_guard lock(mutex_);
  const auto found = tables_.find(table);
  return found == tables_.end() ? Status() : found->second.trouble;
}

void Holdings::Retire(Table& table, TabletId id, std::vector<Route>& retired) {
  const auto start = table.starts.extract(id);
  if (!start) return;
  retired.push_back(std::move(table.by_start.extract(start.mapped()).mapped()));
  Tablet* tablet = retired.back().tablet.get();
  if (tablet == nullptr) return;
  STELE_CHECK(tablet->IsStopped());
  tablet->Retire();
  table.clock_nanos = std::max(table.clock_nanos, tablet->version()->clock->Now());
}

void Holdings::Replace(TableId id, std::span<const TabletId> closed, std::vector<Route> opened) {
  std::vector<Route> retired;  // Freed outside the lock.
  const std::lock_guard lock(mutex_);
  const auto found = tables_.find(id);
  if (found == tables_.end()) return;
  Table& table = found->second;
  for (const TabletId tablet : closed) Retire(table, tablet, retired);
  if (retired.empty() && opened.empty()) return;
  for (Route& route : opened) {
    auto next = table.by_start.upper_bound(route.rows.start);
    if (next != table.by_start.begin()) --next;
    while (next != table.by_start.end() &&
           (route.rows.end.empty() || next->first < route.rows.end)) {
      const Route& old = (next++)->second;
      if (!old.rows.Intersect(route.rows).IsEmpty()) Retire(table, old.id, retired);
    }
    if (route.tablet != nullptr) route.tablet->version()->clock->Raise(table.clock_nanos);
    const std::string& start = table.starts[route.id] = route.rows.start;
    table.by_start[start] = std::move(route);
  }
  Publish(id, table);
}

void Holdings::Publish(TableId id, const Table& table) {
  if (table.by_start.empty()) return routes_.Publish(id, nullptr);
  auto published = std::make_shared<TableRoutes>(TableRoutes{.layout = table.layout});
  std::vector<Route>& routes = published->routes;
  routes.reserve(2 * table.by_start.size() + 1);
  const Status elsewhere = NotServedHere(id);
  std::string_view next;
  for (const auto& [start, route] : table.by_start) {
    if (start != next) routes.push_back({.rows = {std::string(next), start}, .damage = elsewhere});
    routes.push_back(route);
    next = route.rows.end;
  }
  if (!next.empty()) routes.push_back({.rows = {std::string(next), ""}, .damage = elsewhere});
  routes_.Publish(id, std::move(published));
}

void Holdings::Abandon() {
  std::map<TableId, Table> tables;  // Freed outside the lock.
  const std::lock_guard lock(mutex_);
  tables.swap(tables_);
  for (const auto& [id, table] : tables) routes_.Publish(id, nullptr);
}

void Holdings::Forget(TableId id) {
  const std::lock_guard lock(mutex_);
  const auto table = tables_.find(id);
  const auto claimed = claimed_.lower_bound({id, 0});
  if (table == tables_.end() || (claimed != claimed_.end() && claimed->table == id)) return;
  if (table->second.by_start.empty()) tables_.erase(table);
}

}  // namespace stele
