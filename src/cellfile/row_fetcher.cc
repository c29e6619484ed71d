#include "cellfile/row_fetcher.h"

#include <algorithm>

#include "cellfile/block_walker.h"

namespace stele {

template <typename Enter>
void RowFetcher::Descend(size_t tail_bytes, const Enter& enter) {
  for (const Step& step : steps_) step.slot->Prefetch(tail_bytes);
  const CacheSlot* previous = nullptr;
  for (size_t i = 0; i < steps_.size(); ++i) {
    Step& step = steps_[i];
    if (std::exchange(previous, step.slot) != step.slot) held_.push_back(step.slot->Find());
    if (!held_.back() || !enter(step, *held_.back().get())) return steps_.resize(i);
  }
}

std::span<const RowFetcher::Found> RowFetcher::Fetch(const CellFile& file,
                                                     std::span<const index::RowNumber> rows) {
  steps_.clear();
  held_.clear();
  found_.clear();
  if (!file.damage().ok()) return {};
  for (const index::RowNumber row : rows) {
    const uint32_t partition = file.PartitionOfRow(row);
    const auto [first, end] = file.RowsOfPartition(partition);
    const double share = static_cast<double>(row - first) / static_cast<double>(end - first + 1);
    steps_.push_back({.row = row, .slot = &file.partitions_[partition], .share = share});
  }
  // Blocks hold about as many rows as their neighbours, so the right one can be guessed.
  Descend(kCacheLineBytes, [](Step& step, CachedBlock& partition) {
    step.block = Block(Partition::Split(partition.bytes()).index);
    step.item = static_cast<uint32_t>(
        std::clamp(step.share * step.block.count(), 0.0, step.block.count() - 1.0));
    step.slot = partition.children().data();
    __builtin_prefetch(step.slot + step.item);
    step.block.PrefetchPlace(step.item);
    return true;
  });
  for (const Step& step : steps_) PrefetchTail(step.block.body(step.item));
  for (Step& step : steps_) {
    step.item = ItemOfRow(step.block, step.row, step.item);
    step.row -= IndexEntry::Decode(step.block.body(step.item)).row;
    step.slot += step.item;
  }
  Descend(sizeof(uint32_t), [](Step& step, CachedBlock& block) {
    step.block = Block(block.bytes());
    if (step.row >= step.block.count()) return false;
    step.block.PrefetchPlace(step.item = static_cast<uint32_t>(step.row));
    return true;
  });
  for (const Step& step : steps_) {
    const Found& row =
        found_.emplace_back(Found{step.block.key(step.item), step.block.body(step.item)});
    PrefetchTail(row.key);
    PrefetchTail(row.first_piece, 4 * kCacheLineBytes);
  }
  return found_;
}

}  // namespace stele
