#include "simulation/sabotage.h"

#include "catalog/memory_catalog.h"
#include "cluster/lease.h"
#include "master/collector.h"
#include "simulation/wraps.h"
#include "tablet/index_search.h"
#include "tablet/receipts.h"

namespace stele::sim {
namespace {

using Names = std::set<std::string>;
using Strings = Result<std::vector<std::string>>;
using Trees = Result<std::vector<std::shared_ptr<index::Tree>>>;

const World* sabotaged = nullptr;

}  // namespace

WRAPS(
    "_ZN5stele14CollectGarbageERNS_11RecordStoreERNS_5StoreERKSt8functionIFNS_6ResultISt3setINSt7__"
    "cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4lessISC_ESaISC_EEEEvEERNS_13FailurePointsE",
    Strings, Collect, RecordStore& records, Store& store, const PinnedFiles& pinned,
    FailurePoints& failures) {
  const Sabotage sabotage = sabotaged->plan.sabotage;
  if (sabotage == Sabotage::kListingFirst) {
    // Whenever the collector asks, it hears what was so before it listed the store.
    STELE_ASSIGN_OR_RETURN(Names pins, pinned());
    STELE_ASSIGN_OR_RETURN(const auto entries, records.catalog().List(""));
    STELE_ASSIGN_OR_RETURN(Names opened, pinned());
    pins.merge(opened);
    CatalogTransaction copy;
    for (const CatalogEntry& entry : entries) copy.puts.emplace_back(entry.key, entry.value);
    MemoryCatalog earlier;
    STELE_RETURN_IF_ERROR(earlier.Commit(copy).status());
    RecordStore earlier_records(earlier);
    return RealCollect(
        earlier_records, store, [&] { return Result<Names>(pins); }, failures);
  }
  const auto fewer = [&]() -> Result<Names> {
    STELE_ASSIGN_OR_RETURN(Names pins, pinned());
    std::erase_if(pins, [&](const std::string& name) {
      return sabotage == (sabotaged->auditor.WasEverCommitted(name)
                              ? Sabotage::kPinsOfOpenFiles
                              : Sabotage::kPinsOfUncommittedFiles);
    });
    return pins;
  };
  return RealCollect(records, store, fewer, failures);
}

WRAPS(
    "_ZN5stele5Lease5RenewENSt6chrono10time_pointINS1_3_V212steady_clockENS1_"
    "8durationIlSt5ratioILl1ELl1000000000EEEEEE",
    void, Renew, Lease* lease, Instant sent) {
  RealRenew(lease, sabotaged->plan.sabotage == Sabotage::kLease ? sent + 1h : sent);
}

WRAPS("_ZN5stele12FindReceiptsB5cxx11ERKNS_8SnapshotERKNS_12WriteRequestEb", Strings, FindReceipts,
      const Snapshot& snapshot, const WriteRequest& request, bool may_block) {
  if (sabotaged->plan.sabotage == Sabotage::kReceipts) return std::vector<std::string>();
  return RealFindReceipts(snapshot, request, may_block);
}

WRAPS("_ZN5stele10HasChangedERKNS_8SnapshotERKNS_7TxnItemERKNS_5StampEb", Result<bool>, Validate,
      const Snapshot& snapshot, const TxnItem& item, const Stamp& stamp, bool may_block) {
  if (sabotaged->plan.sabotage == Sabotage::kValidation) return false;
  return RealValidate(snapshot, item, stamp, may_block);
}

WRAPS("_ZN5stele15MemtableIndexes7TreesOfERKNS_5index4NameEb", Trees, TreesOf,
      MemtableIndexes* indexes, const index::Name& name, bool may_block) {
  Trees trees = RealTreesOf(indexes, name, may_block);
  if (sabotaged->plan.sabotage == Sabotage::kIndexOfNewestWrites && trees.ok() &&
      trees->size() > 1) {
    trees->pop_back();
  }
  return trees;
}

WRAPS("_ZN5stele10IsCompleteERKNS_9ScanScopeERKNS_5index4NameE", bool, IsComplete,
      const ScanScope& scope, const index::Name& name) {
  return sabotaged->plan.sabotage == Sabotage::kWaitForIndex || RealIsComplete(scope, name);
}

void ApplySabotage(World& world) {
  sabotaged = &world;
  world.logs().ignores_seals = world.plan.sabotage == Sabotage::kSeal;
  if (world.plan.sabotage == Sabotage::kEpochCheck)
    world.catalog.unchecked_prefix = "cluster/fences/";
}

}  // namespace stele::sim
