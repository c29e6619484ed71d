#include "catalog/entry_map.h"

#include <utility>

#include "base/errors.h"

namespace stele {

const CatalogEntry* EntryMap::Find(const std::string& key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : &found->second;
}

std::optional<CatalogEntry> EntryMap::Get(const std::string& key) const {
  const CatalogEntry* entry = Find(key);
  return entry == nullptr ? std::nullopt : std::optional(*entry);
}

std::vector<CatalogEntry> EntryMap::List(const std::string& prefix) const {
  std::vector<CatalogEntry> found;
  for (auto next = entries_.lower_bound(prefix);
       next != entries_.end() && next->first.starts_with(prefix); ++next) {
    found.push_back(next->second);
  }
  return found;
}

Result<EntryMap::Changes> EntryMap::Plan(const CatalogTransaction& transaction) const {
  for (const auto& [key, expected] : transaction.expected) {
    const CatalogEntry* entry = Find(key);
    if ((entry == nullptr ? 0 : entry->revision) != expected) {
      return Fail(Code::kConflict, "catalog entry {} has changed", Quoted(key));
    }
  }
  Changes changes;
  for (const auto& [key, value] : transaction.puts) {
    changes[key] = CatalogEntry{key, value, revision_ + 1};
  }
  for (const std::string& key : transaction.deletes) changes[key] = std::nullopt;
  return changes;
}

void EntryMap::Apply(Changes changes, Revision revision) {
  for (auto& [key, entry] : changes) {
    if (entry) {
      entries_[key] = std::move(*entry);
    } else {
      entries_.erase(key);
    }
  }
  revision_ = revision;
}

}  // namespace stele
