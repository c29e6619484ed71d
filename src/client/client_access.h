// What Stele's own layers may see behind the public classes.
#pragma once

#include <memory>
#include <utility>

#include "client/backend.h"
#include "stele/database.h"

namespace stele {

class ClientAccess {
 public:
  static Backend& BackendOf(const Database& db) { return *db.backend_; }
  static const std::shared_ptr<TableHandle>& HandleOf(const Table& table) { return table.handle_; }
  static Table TableOf(std::shared_ptr<TableHandle> handle) { return Table(std::move(handle)); }
};

}  // namespace stele
