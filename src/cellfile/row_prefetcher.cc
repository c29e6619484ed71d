#include "cellfile/row_prefetcher.h"

#include <algorithm>

#include "cellfile/bloom.h"

namespace stele {

void RowPrefetcher::Add(const CellFile& file, std::string_view row, uint64_t hash) {
  if (!file.damage().ok() || !file.MayHoldRow(row)) return;
  lookups_.push_back(
      {.row = row, .hash = hash, .items = file.summary_, .slots = file.partitions_.data()});
}

// The searches take turns, and do not branch on what they read.
void RowPrefetcher::Search() {
  uint32_t most = 0;
  for (Lookup& lookup : lookups_) {
    lookup.first = 0;
    lookup.count = lookup.items.count();
    most = std::max(most, lookup.count);
  }
  for (; most > 1; most -= most / 2) {
    for (Lookup& lookup : lookups_) {
      const uint32_t half = lookup.count / 2;
      const bool later = CompareBytes(lookup.items.key(lookup.first + half), lookup.row) <= 0;
      lookup.first += half * static_cast<uint32_t>(later);
      lookup.count -= half;
    }
  }
}

void RowPrefetcher::Descend(size_t tail_bytes) {
  for (const Lookup& lookup : lookups_) __builtin_prefetch(lookup.slots + lookup.first);
  for (const Lookup& lookup : lookups_) lookup.slots[lookup.first].Prefetch(tail_bytes);
  for (Lookup& lookup : lookups_) lookup.held = lookup.slots[lookup.first].Hold();
  std::erase_if(lookups_, [](const Lookup& lookup) { return !lookup.held; });
}

size_t RowPrefetcher::Run() {
  Search();
  Descend(kCacheLineBytes);
  for (Lookup& lookup : lookups_) {
    const Partition partition = Partition::Split(lookup.held->bytes());
    lookup.filter = partition.filter;
    lookup.items = Block(partition.index);
    lookup.slots = lookup.held->children().data();
  }
  for (const Lookup& lookup : lookups_) bloom::Prefetch(lookup.filter, lookup.hash);
  std::erase_if(lookups_, [](const Lookup& lookup) {
    return !bloom::MayContain(lookup.filter, lookup.hash);
  });

  Search();
  Descend(Block::kUsualDirectoryBytes);
  for (Lookup& lookup : lookups_) lookup.items = Block(lookup.held->bytes());

  Search();
  size_t found = 0;
  for (const Lookup& lookup : lookups_) {
    if (lookup.items.key(lookup.first) != lookup.row) continue;
    PrefetchTail(lookup.items.body(lookup.first));
    ++found;
  }
  lookups_.clear();
  return found;
}

}  // namespace stele
