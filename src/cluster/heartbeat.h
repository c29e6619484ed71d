// Renews a node's lease by rewriting its record, which also tells the others how it is doing.
//
// The master evicts a node only on condition that this record is as it was a lease ago. So each
// renewal that commits proves that nobody takes over within a lease of its sending.
#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "catalog/shared_catalog.h"
#include "cluster/lease.h"
#include "cluster/loop.h"
#include "cluster/node_record.h"

namespace stele {

inline constexpr int kBeatsPerLease = 5;
inline constexpr std::string_view kEvicted = "was silent for too long, and has been evicted";

// Thread-safe.
class Heartbeat {
 public:
  // Starts at once. `record` is as it was committed.
  Heartbeat(const Runtime& runtime, SharedCatalog& catalog, Lease& lease, NodeRecord record);

  // Edits what the next renewals say.
  void Report(const std::function<void(NodeRecord&)>& edit);
  void BeatNow() { loop_.Wake(); }
  // It sends no renewal once the lease has ended. This waits for one that it has sent.
  void Close() { loop_.Join(); }

 private:
  Status Beat();
  Status CatchUpWithOwnRecord();

  const Runtime& runtime_;
  SharedCatalog& catalog_;
  Lease& lease_;
  const std::string key_;
  const Duration timeout_;
  Revision revision_;
  std::optional<Instant> first_in_doubt_;  // When the first renewal of unknown outcome was sent.

  std::mutex mutex_;
  NodeRecord record_;
  Loop loop_;
};

}  // namespace stele
