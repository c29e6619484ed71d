#pragma once

#include <mutex>

#include "catalog/catalog.h"
#include "catalog/entry_map.h"

namespace stele {

// A catalog that lasts as long as this object, for simulations.
class MemoryCatalog final : public Catalog {
 public:
  Result<std::optional<CatalogEntry>> Get(const std::string& key) override;
  Result<std::vector<CatalogEntry>> List(const std::string& prefix) override;
  Result<Revision> Commit(const CatalogTransaction& transaction) override;

 private:
  std::mutex mutex_;
  EntryMap entries_;
};

}  // namespace stele
