#include "node/routes.h"

#include <algorithm>

namespace stele {
namespace {

std::string_view StartOf(const Route& route) { return route.rows.start; }

}  // namespace

size_t TableRoutes::IndexOf(std::string_view row) const {
  const auto above = std::ranges::upper_bound(routes.begin() + 1, routes.end(), row, {}, StartOf);
  return static_cast<size_t>(above - routes.begin()) - 1;
}

const Route& TableRoutes::Before(std::string_view end) const {
  if (end.empty()) return routes.back();
  return *(std::ranges::lower_bound(routes.begin() + 1, routes.end(), end, {}, StartOf) - 1);
}

std::shared_ptr<const TableRoutes> RouteTable::Find(TableId table) const {
  const std::lock_guard lock(mutex_);
  const auto found = tables_.find(table);
  return found == tables_.end() ? nullptr : found->second;
}

void RouteTable::Publish(TableId table, std::shared_ptr<const TableRoutes> routes) {
  // What is replaced leaves in `routes`, and is freed outside the lock.
  const std::lock_guard lock(mutex_);
  const bool removes = routes == nullptr;
  tables_[table].swap(routes);
  if (removes) tables_.erase(table);
}

std::vector<TableId> RouteTable::Tables() const {
  const std::lock_guard lock(mutex_);
  std::vector<TableId> ids;
  ids.reserve(tables_.size());
  for (const auto& [id, routes] : tables_) ids.push_back(id);
  return ids;
}

std::vector<std::shared_ptr<Tablet>> RouteTable::Tablets() const {
  std::vector<std::shared_ptr<Tablet>> tablets;
  for (const TableId id : Tables()) {
    const std::shared_ptr<const TableRoutes> table = Find(id);
    if (table == nullptr) continue;
    for (const Route& route : table->routes) {
      if (route.tablet != nullptr) tablets.push_back(route.tablet);
    }
  }
  return tablets;
}

}  // namespace stele
