#include "node/replay.h"

#include "base/errors.h"

namespace stele {
namespace {

// The largest, unless the memory is mostly held by other tablets, which the node flushes.
Tablet* FlushForMemory(const TabletsById& tablets, const MemoryBudget& budget) {
  Tablet* largest = nullptr;
  uint64_t most = 0;
  uint64_t total = 0;
  for (const auto& [id, tablet] : tablets) {
    const uint64_t bytes = tablet->UnflushedBytes();
    total += bytes;
    if (bytes > most) std::tie(largest, most) = std::pair(tablet.get(), bytes);
  }
  return total >= budget.memtable_limit() / 8 ? largest : nullptr;
}

}  // namespace

LogStore::Visitor NewReplayer(const Runtime& runtime, const TabletsById& tablets,
                              MemoryBudget& budget) {
  return [&, can_flush = true](TabletId id, std::string_view record) mutable -> Status {
    // The others have been split, dropped or moved to a later log since.
    const auto found = tablets.find(id);
    if (found == tablets.end()) return {};
    Tablet* tablet = found->second.get();
    STELE_RETURN_IF_ERROR(tablet->writer().Replay(record));
    budget.Rebalance();
    if (!can_flush) return {};
    if (!tablet->writer().WantsFlush()) {
      tablet = budget.IsExhausted() ? FlushForMemory(tablets, budget) : nullptr;
    }
    // On a full disk, the data is still served.
    if (const Status flushed = tablet != nullptr ? tablet->Flush() : Status(); !flushed.ok()) {
      runtime.warn(fmt::format("a flush failed during recovery: {}", flushed.message()));
      can_flush = false;
    }
    return {};
  };
}

}  // namespace stele
