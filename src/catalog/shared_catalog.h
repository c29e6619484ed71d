// A catalog that several nodes use at once, over a network.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "catalog/catalog.h"

namespace stele {

// What a feed gives as the value of a damaged entry, so that one does not hold up all the others.
// No record decodes from it.
inline constexpr std::string_view kDamagedValue = "\xff";

struct CatalogUpdate {
  // If set, `entries` is everything. Otherwise it is what whole commits have changed since the last
  // update, in their order, and a deleted key has revision 0.
  bool whole = false;
  std::vector<CatalogEntry> entries;
  Revision revision = 0;  // It covers every commit through this one.
};

// Tells of every commit, in order. For one thread; must not outlive its catalog.
class CatalogFeed {
 public:
  virtual ~CatalogFeed() = default;
  // The first update is whole, and so is the next after history that it needs has been forgotten.
  // Returns nothing if there is no news within about `wait`. After an error, call it again.
  virtual Result<std::optional<CatalogUpdate>> Next(Duration wait) = 0;
};

// Reads are linearizable. While it is out of reach, calls fail within seconds with kUnavailable,
// naming it. A commit that ends in kOutcomeUnknown may still be applied at any later time, if its
// keys are then as it expects.
class SharedCatalog : public Catalog {
 public:
  // One attempt, which gives up after `timeout`. The next may go by another way.
  virtual Result<Revision> CommitWithin(const CatalogTransaction& transaction,
                                        Duration timeout) = 0;
  virtual std::unique_ptr<CatalogFeed> Follow() = 0;
  // Frees the space of the values that were replaced before `revision`.
  virtual Status ForgetHistory(Revision revision) = 0;
  Code failure_code() const final { return Code::kUnavailable; }
  // For messages.
  virtual const std::string& url() const = 0;
};

}  // namespace stele
