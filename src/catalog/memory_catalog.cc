#include "catalog/memory_catalog.h"

#include "base/errors.h"

namespace stele {

Result<std::optional<CatalogEntry>> MemoryCatalog::Get(const std::string& key) {
  const std::lock_guard lock(mutex_);
  return entries_.Get(key);
}

Result<std::vector<CatalogEntry>> MemoryCatalog::List(const std::string& prefix) {
  const std::lock_guard lock(mutex_);
  return entries_.List(prefix);
}

Result<Revision> MemoryCatalog::Commit(const CatalogTransaction& transaction) {
  const std::lock_guard lock(mutex_);
  STELE_ASSIGN_OR_RETURN(EntryMap::Changes changes, entries_.Plan(transaction));
  entries_.Apply(std::move(changes), entries_.revision() + 1);
  return entries_.revision();
}

}  // namespace stele
