#include "cellfile/writer.h"

#include <algorithm>

#include "base/errors.h"
#include "cellfile/block_cache.h"
#include "cellfile/bloom.h"

namespace stele {
namespace {

// A partition ends when its index and filter reach the size of a data block, or this.
constexpr size_t kMaxPartitionBytes = size_t{64} << 10;

// The shortest prefix of `row` that is above `previous`.
std::string_view Separator(std::string_view previous, std::string_view row) {
  const auto differs = std::ranges::mismatch(previous, row).in2;
  return row.substr(0, static_cast<size_t>(differs - row.begin()) + 1);
}

}  // namespace

CellFileWriter::CellFileWriter(std::unique_ptr<ObjectWriter> object, const AccessGroup& group)
    : object_(std::move(object)),
      block_bytes_(group.block_bytes),
      codec_(group.codec),
      bloom_bits_per_key_(group.bloom_bits_per_key) {
  properties_.bloom = group.bloom;
}

void CellFileWriter::Start::AddTo(BlockBuilder& index, Extent extent) const {
  IndexEntry entry{extent};
  if (family) entry.column = ColumnKey{*family, qualifier};
  index.Add(key, entry.Encode());
}

Status CellFileWriter::Add(std::string_view row, std::string_view piece) {
  // Stop short of the block size rather than just past it: the cache then wastes none of an
  // allocation on rounding.
  const size_t grown_bytes = block_.bytes() + row.size() + piece.size() +
                             BlockBuilder::kItemOverheadBytes + CachedBlock::kOverheadBytes;
  if (block_.count() > 0 && grown_bytes > block_bytes_ && block_.bytes() >= block_bytes_ / 4) {
    STELE_RETURN_IF_ERROR(FinishBlock());
  }
  if (block_.count() == 0) StartBlock(row, piece);
  Describe(row, piece);
  block_.Add(row, piece);
  inside_row_ = piece::Continues(piece);
  return inside_row_ ? FinishBlock() : Status();
}

void CellFileWriter::StartBlock(std::string_view row, std::string_view piece) {
  block_start_.family.reset();
  if (inside_row_) {
    Entry first;
    PieceReader(piece).Next(first);
    block_start_ = {std::string(row), first.column.family, std::string(first.column.qualifier)};
  } else {
    block_start_.key = properties_.rows == 0 ? row : Separator(properties_.last_row, row);
  }
  if (partition_.count() == 0) partition_start_ = block_start_;
}

void CellFileWriter::Describe(std::string_view row, std::string_view piece) {
  uint64_t row_hash = 0;
  bool hash_columns = false;
  if (!inside_row_) {
    if (properties_.rows++ == 0) properties_.first_row = row;
    properties_.last_row = row;
    if (properties_.bloom != BloomKind::kNone) hashes_.push_back(row_hash = Hash(row));
    if (properties_.bloom == BloomKind::kRowColumn) {
      hash_columns = !piece::Continues(piece);
      if (!hash_columns) hashes_.push_back(bloom::AnyColumnHash(row_hash));
    }
  }
  PieceReader reader(piece);
  Entry entry;
  std::optional<ColumnKey> hashed;
  while (reader.Next(entry)) {
    properties_.Include(entry);
    if (!hash_columns || hashed == entry.column) continue;
    if (!hashed || hashed->family != entry.column.family) {
      hashes_.push_back(bloom::FamilyHash(row_hash, entry.column.family));
    }
    hashes_.push_back(bloom::ColumnHash(row_hash, entry.column));
    hashed = entry.column;
  }
}

Status CellFileWriter::FinishBlock() {
  STELE_ASSIGN_OR_RETURN(const Extent extent, Write(block_.Finish(), codec_));
  block_.Clear();
  block_start_.AddTo(partition_, extent);
  const size_t partition_bytes = partition_.bytes() + hashes_.size() * bloom_bits_per_key_ / 8;
  // The summary stays in memory, so long keys must not bring it down to an item per block.
  const size_t min_blocks = std::min<size_t>(16, block_bytes_ / 32);
  const bool full = partition_bytes >= std::min(block_bytes_, kMaxPartitionBytes) &&
                    partition_.count() >= min_blocks;
  return full ? FinishPartition() : Status();
}

Status CellFileWriter::FinishPartition() {
  raw_.Clear();
  if (properties_.bloom != BloomKind::kNone) bloom::Build(hashes_, bloom_bits_per_key_, raw_);
  const auto filter_bytes = static_cast<uint32_t>(raw_.size());
  raw_.Append(partition_.Finish());
  raw_.AppendFixed(filter_bytes);
  partition_.Clear();
  hashes_.clear();
  STELE_ASSIGN_OR_RETURN(const Extent extent, Write(raw_.view(), Codec::kNone));
  partition_start_.AddTo(summary_, extent);
  return {};
}

Result<Extent> CellFileWriter::Write(std::string_view raw, Codec codec) {
  Seal(raw, codec, offset_, sealed_);
  STELE_RETURN_IF_ERROR(object_->Append(sealed_.view()));
  const Extent extent{offset_, sealed_.size()};
  offset_ = extent.end();
  return extent;
}

Status CellFileWriter::Finish() {
  STELE_CHECK(properties_.rows > 0 && !inside_row_);
  if (block_.count() > 0) STELE_RETURN_IF_ERROR(FinishBlock());
  if (partition_.count() > 0) STELE_RETURN_IF_ERROR(FinishPartition());
  raw_.Clear();
  properties_.Encode(raw_);
  raw_.Append(summary_.Finish());
  STELE_ASSIGN_OR_RETURN(const Extent summary, Write(raw_.view(), Codec::kNone));
  STELE_RETURN_IF_ERROR(object_->Append(EncodeFooter(summary)));
  offset_ += kFooterBytes;
  return object_->Finish();
}

}  // namespace stele
