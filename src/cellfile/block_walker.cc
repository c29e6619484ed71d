#include "cellfile/block_walker.h"

#include <algorithm>

#include "base/errors.h"
#include "metrics/meters.h"

namespace stele {
namespace {

constexpr uint64_t kFirstReadAheadBytes = uint64_t{32} << 10;
constexpr uint64_t kShortRangeBytes = uint64_t{128} << 10;
constexpr uint64_t kMaxReadAheadBytes = uint64_t{512} << 10;
// A thread that must not wait unpacks no more than this.
constexpr uint64_t kMaxHastyRawBytes = uint64_t{128} << 10;
// Misses count as a sequence across gaps up to this: a partition, or a few cached blocks.
constexpr uint64_t kMaxSequenceGapBytes = uint64_t{32} << 10;

// The last item of `index` that starts before `target`, or else the first.
uint32_t Search(const Block& index, const BlockWalker::Target& target) {
  const uint32_t before = index.PartitionPoint([&](uint32_t item) {
    if (const int order = CompareBytes(index.key(item), target.row); order != 0) return order < 0;
    const std::optional<ColumnKey> column = IndexEntry::Decode(index.body(item)).column;
    return target.inclusive ? !(target.column < column) : column < target.column;
  });
  return before == 0 ? 0 : before - 1;
}

}  // namespace

uint32_t ItemOfRow(const Block& index, uint64_t row, uint32_t guess) {
  const auto reaches = [&](uint32_t item) {
    return item < index.count() && IndexEntry::Decode(index.body(item)).FirstWholeRow() <= row;
  };
  if (reaches(guess)) {
    if (!reaches(guess + 1)) return guess;
    if (!reaches(guess + 2)) return guess + 1;
  } else if (guess > 0 && guess < index.count() && reaches(guess - 1)) {
    return guess - 1;
  }
  return std::max(index.PartitionPoint(reaches), 1U) - 1;
}

void BlockLoader::Attach(const CellFile& file, FileReadOptions options) {
  file_ = &file;
  options_ = options;
  window_.Clear();
  previous_ = {};
  ahead_bytes_ = 0;
}

Status BlockLoader::Malformed(Extent extent) const {
  return file_->Damaged(fmt::format("the block at offset {} is malformed", extent.offset));
}

uint64_t BlockLoader::AheadFor(bool in_sequence, bool knows_end) const {
  uint64_t ahead = in_sequence ? std::max(ahead_bytes_ * 2, kFirstReadAheadBytes) : 0;
  if (previous_.bytes == 0) ahead = options_.expected_bytes;
  if (knows_end && options_.expected_bytes == 0) ahead = std::max(ahead, kShortRangeBytes);
  return std::min(ahead, kMaxReadAheadBytes);
}

uint64_t BlockLoader::Affordable(uint64_t ahead_bytes) {
  if (ahead_bytes <= kShortRangeBytes) return ahead_bytes;
  if (ticket_ == nullptr) ticket_ = file_->cache_.NewTicket();
  const size_t share = file_->cache_.ReadAheadShare() / (HasHelpers() ? 2 : 1);
  return std::clamp<uint64_t>(share, kShortRangeBytes, ahead_bytes);
}

Result<Sealed> BlockLoader::Fetch(Extent extent, uint64_t before, uint64_t after) {
  const uint64_t limit = file_->data_bytes_;
  if (extent.bytes == 0 || extent.bytes > limit || extent.offset > limit - extent.bytes)
    return Malformed(extent);
  const bool is_held = window_.Holds(extent);
  std::string_view stored;
  if (is_held) {
    stored = window_.At(extent);
  } else if (options_.may_block && window_.NextReaches(extent)) {
    STELE_ASSIGN_OR_RETURN(stored, window_.Slide(extent));
  } else {
    const uint64_t start = extent.offset - std::min(before, extent.offset);
    const uint64_t end = std::min(limit, extent.end() + after);
    STELE_RETURN_IF_ERROR(window_.Read(*file_->object_, {start, end - start}, options_.may_block));
    stored = window_.At(extent);
  }
  if (options_.tally != nullptr) {
    if (!is_held) *options_.tally += {.reads = 1, .bytes = window_.size()};
    options_.tally->used_bytes += extent.bytes;
  }
  const std::optional<Sealed> sealed = Sealed::Verify(stored, extent.offset);
  if (!sealed) return Sealed::Refusal(stored, extent.offset, file_->name() + ": the block");
  return *sealed;
}

void BlockLoader::ReadOn(uint64_t bytes, uint64_t last_wanted) {
  const uint64_t end = std::min({window_.end() + bytes, last_wanted, file_->data_bytes_});
  if (end <= window_.end()) return;
  window_.ReadNext(file_->object_, end - window_.end(), *options_.helpers, *file_->helper_reads_);
}

Result<BlockRef> BlockLoader::LoadPartition(Extent extent, CacheSlot& slot) {
  // It lies after its blocks, and what has been read ahead of those must stay.
  BlockLoader aside;
  aside.Attach(*file_, options_);
  BlockLoader& loader = window_.empty() || window_.Holds(extent) ? *this : aside;
  STELE_ASSIGN_OR_RETURN(const Sealed sealed, loader.Fetch(extent, 0, 0));
  const std::string_view index = Partition::Split(sealed.payload).index;
  if (!Block::IsWellFormed(index) || Block(index).count() == 0) return Malformed(extent);
  BlockRef partition = BlockRef::Allocate(static_cast<uint32_t>(sealed.payload.size()),
                                          Block(index).count(), file_->cache_.heap());
  StoreBytes(partition->data(), sealed.payload);
  file_->cache_.Insert(slot, partition, nullptr, CachePolicy::kFavoured);
  return partition;
}

Result<BlockRef> BlockLoader::LoadData(Extent extent, CacheSlot& slot, const BlockRef& partition,
                                       std::optional<uint64_t> last_wanted) {
  const bool first = previous_.bytes == 0;
  const bool backward = !first && previous_.offset - extent.end() <= kMaxSequenceGapBytes;
  const bool forward = !first && extent.offset - previous_.end() <= kMaxSequenceGapBytes;
  const bool is_held = window_.Holds(extent);
  if (!is_held) ahead_bytes_ = AheadFor(forward || backward, last_wanted.has_value());
  previous_ = extent;
  const uint64_t left = last_wanted.value_or(UINT64_MAX) - extent.end();
  const uint64_t ahead = Affordable(ahead_bytes_);
  STELE_ASSIGN_OR_RETURN(const Sealed sealed,
                         Fetch(extent, backward ? ahead : 0, backward ? 0 : std::min(ahead, left)));
  if (!options_.may_block && sealed.raw_bytes > kMaxHastyRawBytes) return WouldBlock();
  if (!is_held && forward && ahead_bytes_ == kMaxReadAheadBytes && HasHelpers()) {
    ReadOn(ahead, last_wanted.value_or(UINT64_MAX));
  }
  BlockRef block = BlockRef::Allocate(
      sealed.raw_bytes, 0, options_.cache == CachePolicy::kNever ? nullptr : file_->cache_.heap());
  if (!sealed.Unpack(block->data()) || !Block::IsWellFormed(block->bytes()) ||
      Block(block->bytes()).count() == 0) {
    return Malformed(extent);
  }
  // A huge value need not be held twice.
  if (window_.size() > 4 * kMaxReadAheadBytes) Trim();
  metrics::Meters* const meters = file_->cache_.meters();
  if (meters != nullptr && options_.cache != CachePolicy::kNever) meters->cache_misses.Add();
  const bool long_scan =
      ahead_bytes_ == kMaxReadAheadBytes && options_.cache == CachePolicy::kNormal;
  file_->cache_.Insert(slot, block, partition.get(),
                       long_scan ? CachePolicy::kIfRoom : options_.cache);
  return block;
}

Status BlockWalker::EnterPartition(uint32_t number) {
  if (partition_ && number == partition_number_) return {};
  const CellFile& file = loader_.file();
  CacheSlot& slot = file.partitions_[number];
  slot.Prefetch(kCacheLineBytes);
  partition_ = slot.Find();
  if (!partition_) {
    STELE_ASSIGN_OR_RETURN(
        partition_,
        loader_.LoadPartition(IndexEntry::Decode(file.summary_.body(number)).extent, slot));
  }
  partition_number_ = number;
  const Partition parts = Partition::Split(partition_->bytes());
  filter_ = parts.filter;
  index_ = Block(parts.index);
  return {};
}

Status BlockWalker::LocatePartition(const Target& target) {
  const CellFile& file = loader_.file();
  if (!file.damage_.ok()) return file.damage_;
  return EnterPartition(Search(file.summary_, target));
}

void BlockWalker::LocateBlock(const Target& target) { block_number_ = Search(index_, target); }

Status BlockWalker::Locate(const Target& target) {
  STELE_RETURN_IF_ERROR(LocatePartition(target));
  LocateBlock(target);
  return {};
}

Status BlockWalker::Last() { return LocateOffset(loader_.file().data_bytes_); }

Status BlockWalker::LocateRow(uint64_t number) {
  const CellFile& file = loader_.file();
  if (!file.damage_.ok()) return file.damage_;
  STELE_RETURN_IF_ERROR(EnterPartition(file.PartitionOfRow(number)));
  block_number_ = ItemOfRow(index_, number, block_number_);
  return {};
}

Status BlockWalker::LocateOffset(uint64_t offset) {
  const CellFile& file = loader_.file();
  if (!file.damage_.ok()) return file.damage_;
  const auto count_through = [offset](const Block& index) {
    return index.PartitionPoint([&](uint32_t item) {
      return IndexEntry::Decode(index.body(item)).extent.offset <= offset;
    });
  };
  // A partition lies after the blocks that it indexes.
  STELE_RETURN_IF_ERROR(
      EnterPartition(std::min(count_through(file.summary_), file.summary_.count() - 1)));
  block_number_ = std::max(count_through(index_), 1U) - 1;
  return {};
}

void BlockWalker::MoveTo(const BlockWalker& other) {
  if (partition_.get() != other.partition_.get()) partition_ = other.partition_;
  partition_number_ = other.partition_number_;
  filter_ = other.filter_;
  index_ = other.index_;
  block_number_ = other.block_number_;
  block_ref_ = other.block_ref_;
  loaded_ = other.loaded_;
  block_ = other.block_;
}

Result<bool> BlockWalker::Next() {
  if (block_number_ + 1 < index_.count()) {
    ++block_number_;
    return true;
  }
  if (partition_number_ + 1 == loader_.file().summary_.count()) return false;
  STELE_RETURN_IF_ERROR(EnterPartition(partition_number_ + 1));
  block_number_ = 0;
  return true;
}

Result<bool> BlockWalker::Previous() {
  if (block_number_ == 0) {
    if (partition_number_ == 0) return false;
    STELE_RETURN_IF_ERROR(EnterPartition(partition_number_ - 1));
    block_number_ = index_.count();
  }
  --block_number_;
  return true;
}

bool BlockWalker::AgreesWithSummary() const {
  if (block_number_ > 0) return true;
  const Block& summary = loader_.file().summary_;
  const IndexEntry summarized = IndexEntry::Decode(summary.body(partition_number_));
  return summary.key(partition_number_) == index_key() && summarized.row == index_entry().row &&
         summarized.column == index_entry().column;
}

std::optional<uint64_t> BlockWalker::LastWanted() const {
  if (expected_end_.empty()) return std::nullopt;
  const Target end{.row = expected_end_, .inclusive = false};
  const uint32_t last_partition = Search(loader_.file().summary_, end);
  // A range that straddles two partitions may well be short.
  if (last_partition > partition_number_ + 1) return std::nullopt;
  const uint32_t last = std::max(Search(index_, end), block_number_);
  return IndexEntry::Decode(index_.body(last)).extent.end();
}

Status BlockWalker::Load() {
  if (IsLoaded()) return {};
  CacheSlot& slot = partition_->children()[block_number_];
  slot.Prefetch(Block::kUsualDirectoryBytes);
  block_ref_ = slot.Find();
  if (!block_ref_) {
    STELE_ASSIGN_OR_RETURN(block_ref_,
                           loader_.LoadData(index_entry().extent, slot, partition_, LastWanted()));
  } else if (metrics::Meters* const meters = loader_.file().cache_.meters()) {
    meters->cache_hits.Add();
  }
  loaded_ = position();
  block_ = Block(block_ref_->bytes());
  return {};
}

void BlockWalker::PrefetchNext() const {
  if (block_number_ + 1 < index_.count()) {
    partition_->children()[block_number_ + 1].Prefetch(Block::kUsualDirectoryBytes);
  }
}

void BlockWalker::Release() {
  expected_end_ = {};
  partition_ = {};
  block_ref_ = {};
}

}  // namespace stele
