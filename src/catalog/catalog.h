// The only commit point: a small ordered map with compare-and-swap transactions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "stele/status.h"

namespace stele {

// Counts the catalog's commits. A key's revision is that of its last put, and 0 if it is absent.
using Revision = uint64_t;

struct CatalogEntry {
  std::string key;
  std::string value;
  Revision revision = 0;
};

struct CatalogTransaction {
  std::vector<std::pair<std::string, Revision>> expected;
  std::vector<std::pair<std::string, std::string>> puts;
  std::vector<std::string> deletes;
};

// Thread-safe. A damaged entry is kCorruption.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual Result<std::optional<CatalogEntry>> Get(const std::string& key) = 0;
  // The keys that start with `prefix`, sorted, all as of one revision.
  virtual Result<std::vector<CatalogEntry>> List(const std::string& prefix) = 0;
  // Applies all of it durably, and returns the new revision, if each key in `expected` is at its
  // revision. Otherwise kConflict. After kOutcomeUnknown, read back; after any other error,
  // nothing has changed. What a read returns is durable.
  virtual Result<Revision> Commit(const CatalogTransaction& transaction) = 0;
  // Checks the stored copy of everything, past any cache. Does nothing if there is no such copy, or
  // if another system answers for it.
  virtual Status Verify() { return {}; }
  // Whether it is small enough. Commit refuses any other with kInvalidArgument.
  virtual bool Fits(const CatalogTransaction& /*transaction*/) const { return true; }
  // What to call its own failure once no caller's write is in doubt. Over a network it may pass.
  virtual Code failure_code() const { return Code::kIoError; }
};

}  // namespace stele
