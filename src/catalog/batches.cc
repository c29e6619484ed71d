#include "catalog/batches.h"

#include <algorithm>

#include "base/errors.h"

namespace stele {
namespace {

constexpr size_t kTabletsPerCommit = 120;

RecordChange ChangeOf(std::span<TabletRecord* const> tablets, TabletChange change) {
  RecordChange all;
  for (const TabletRecord* tablet : tablets) {
    change == TabletChange::kPut ? all.Put(*tablet) : all.Delete(*tablet);
  }
  return all;
}

}  // namespace

Status CommitTablets(RecordStore& records, std::span<TabletRecord> tablets, TabletChange change) {
  std::vector<TabletRecord*> all;
  all.reserve(tablets.size());
  for (TabletRecord& tablet : tablets) all.push_back(&tablet);
  return CommitTablets(records, all, change);
}

Status CommitTablets(RecordStore& records, std::span<TabletRecord* const> tablets,
                     TabletChange change) {
  while (!tablets.empty()) {
    size_t count = std::min(tablets.size(), kTabletsPerCommit);
    RecordChange batch = ChangeOf(tablets.first(count), change);
    while (count > 1 && !records.catalog().Fits(batch.transaction())) {
      count /= 2;
      batch = ChangeOf(tablets.first(count), change);
    }
    STELE_ASSIGN_OR_RETURN(const Revision revision, records.Commit(batch));
    for (TabletRecord* tablet : tablets.first(count)) tablet->revision = revision;
    tablets = tablets.subspan(count);
  }
  return {};
}

}  // namespace stele
