// A cluster of one: a node, the master and the collector, on a catalog, a store and a log store.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "base/runtime.h"
#include "catalog/catalog.h"
#include "log/log.h"
#include "service/atlas.h"
#include "service/service.h"
#include "stele/options.h"
#include "store/store.h"

namespace stele {

class Observatory;

// Each part outlives the engine.
struct Storage {
  Catalog& catalog;
  Store& store;
  LogStore& logs;
};

// Refuses sizes that an engine cannot work with.
Status CheckOptions(const Options& options);

// Thread-safe. Closing (destroying) it flushes what it can. REQUIRES: no call is running then.
class Engine : public AdminService {
 public:
  // Recovers, then serves. Uses the sizes and rates of `options`. With ManualExecutors, nothing
  // happens but in calls and tasks.
  static Result<std::unique_ptr<Engine>> Open(const Runtime& runtime, const Storage& storage,
                                              const Options& options);

  virtual DataService& data() = 0;
  virtual Atlas& atlas() = 0;
  virtual Observatory& observatory() = 0;

  // Returns when no flush, compaction or split is due, doing the work on this thread if need be.
  virtual Status Settle() = 0;
  // Collects now, and returns the files deleted.
  virtual Result<std::vector<std::string>> CollectGarbage() = 0;
  // Makes one compaction in the tablet that holds `row`. `choice` picks, as random bits, one of
  // the runs of files that can rightly be merged, whether or not it would pay.
  virtual Status CompactSome(TableId table, std::string_view row, uint64_t choice) = 0;
};

}  // namespace stele
