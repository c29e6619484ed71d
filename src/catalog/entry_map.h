// A catalog's contents in memory.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.h"

namespace stele {

// For one thread at a time.
class EntryMap {
 public:
  // What each key becomes. Empty: it is deleted.
  using Changes = std::map<std::string, std::optional<CatalogEntry>>;

  Revision revision() const { return revision_; }
  // Null if there is none.
  const CatalogEntry* Find(const std::string& key) const;
  std::optional<CatalogEntry> Get(const std::string& key) const;
  std::vector<CatalogEntry> List(const std::string& prefix) const;

  // What `transaction` would change as the next revision, or kConflict.
  Result<Changes> Plan(const CatalogTransaction& transaction) const;
  void Apply(Changes changes, Revision revision);

 private:
  std::map<std::string, CatalogEntry> entries_;
  Revision revision_ = 0;
};

}  // namespace stele
