#include <algorithm>

#include "balance/rules.h"

namespace stele::balance {
namespace {

constexpr size_t kMergesPerNode = 4;

// Far below the rate at which a tablet can split, so that neither undoes the other.
double ColdRate(const Draft& draft) { return draft.options().busy_rate / 50; }

bool CanMergeWithNext(const Draft& draft, size_t left) {
  uint64_t bytes = 0;
  double rate = 0;
  for (const size_t i : {left, left + 1}) {
    const TabletLoad& tablet = draft.load().tablets[i];
    const Item& item = draft.item(i);
    if (!item.loose || !item.server->settled ||
        item.server->given + item.server->taken >= kMergesPerNode ||
        draft.Since(tablet.made_nanos) < draft.options().merge_after) {
      return false;
    }
    bytes += tablet.bytes;
    rate += item.rate;
  }
  return bytes < draft.options().merge_bytes && rate <= ColdRate(draft);
}

void MergeInTable(Draft& draft, Range table) {
  std::vector<size_t> lefts;
  double rate = 0;
  for (size_t i = table.begin; i < table.end; ++i) {
    rate += draft.item(i).rate;
    if (i + 1 < table.end && CanMergeWithNext(draft, i)) lefts.push_back(i);
  }
  // A table that is in use keeps a tablet for each node.
  const size_t fewest = rate > ColdRate(draft) ? draft.servers().size() : 1;
  if (lefts.empty() || table.size() <= fewest) return;

  // A merge takes a tablet from the owner of its right half. If that node has more than most, no
  // move need follow.
  const size_t nodes = draft.servers().size();
  size_t count = table.size();
  for (const size_t left : lefts) {
    if (count > fewest && CanMergeWithNext(draft, left) &&
        draft.item(left + 1).server->Held(table).size() * nodes >= count) {
      draft.Merge(left);
      --count;
    }
  }
  if (count == table.size()) draft.Merge(lefts.front());
}

}  // namespace

void MergeSmallTablets(Draft& draft) {
  for (const Range table : draft.tables()) MergeInTable(draft, table);
}

}  // namespace stele::balance
