// What a plain read or write does when it meets a transaction's intent.
#pragma once

#include <span>

#include "service/service.h"
#include "tablet/tablet.h"

namespace stele {

// Thread-safe. It holds no lock while it asks a primary. What it is given outlives it.
class Arbiter {
 public:
  // `routed` serves every row, wherever it is, and `own` serves this node's.
  Arbiter(DataService& routed, DataService& own, MemtableMeter& meter)
      : routed_(routed), own_(own), meter_(meter) {}

  // Replaces `snapshot` by one that shows the committed intents in `ranges` as cells. It waits for
  // no transaction. Returns false if the tablet has been retired.
  Result<bool> ReadThrough(const CallContext& context, Tablet& tablet,
                           std::span<const KeyRange> ranges, Snapshot& snapshot);

  // Gives the intents' transactions a moment to end, and then ends them: applied if they have
  // committed, and otherwise aborted. It never fails with a verdict on the caller's own write.
  Status Clear(const CallContext& context, Tablet& tablet, std::span<const Intent> intents);
  // The same for all that are in `rows` now.
  Status ClearRows(Tablet& tablet, const KeyRange& rows) {
    return Clear({}, tablet, tablet.intents().Within(rows));
  }

 private:
  // Whether a read at `snapshot` must show the intent.
  Result<bool> HasCommitted(const CallContext& context, Tablet& tablet, const Snapshot& snapshot,
                            const Intent& intent);

  DataService& routed_;
  DataService& own_;
  MemtableMeter& meter_;
};

}  // namespace stele
