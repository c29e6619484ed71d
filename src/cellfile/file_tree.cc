#include "cellfile/file_tree.h"

#include <algorithm>
#include <vector>

#include "base/errors.h"
#include "base/together.h"
#include "cellfile/read_means.h"

namespace stele {
namespace {

constexpr uint64_t kMaxLeafReadBytes = uint64_t{512} << 10;
// Of leaves that it holds on to, whatever the cache does.
constexpr size_t kMaxHeldBytes = size_t{2} << 20;
constexpr size_t kPrefetchedBytes = 4096;

}  // namespace

Status FileTree::Malformed(Extent extent) const {
  return file_.Damaged(fmt::format("the index node at offset {} is malformed", extent.offset));
}

Result<std::string_view> FileTree::Unseal(std::string_view stored, Extent extent) const {
  const std::optional<Sealed> sealed = Sealed::Verify(stored, extent.offset);
  if (sealed) return sealed->payload;
  return Sealed::Refusal(stored, extent.offset, file_.name() + ": the index node");
}

Status FileTree::VerifyPadding() {
  const Extent extent = place_.padding;
  if (extent.bytes == 0) return {};
  Buffer scratch;
  STELE_ASSIGN_OR_RETURN(const auto stored,
                         file_.object_->Read(extent.offset, extent.bytes, scratch));
  return Unseal(stored, extent).status();
}

Result<std::string_view> FileTree::InnerNodes() {
  CacheSlot& slot = file_.inner_nodes_[static_cast<size_t>(&place_ - file_.trees_.data())];
  if (!inner_) inner_ = slot.Find();
  if (inner_) return inner_->bytes();
  if (!means_.may_block) return WouldBlock();

  const Extent extent = place_.inner;
  Buffer scratch;
  STELE_ASSIGN_OR_RETURN(const auto stored,
                         file_.object_->Read(extent.offset, extent.bytes, scratch));
  means_.costs.index += {1, extent.bytes, extent.bytes};
  STELE_ASSIGN_OR_RETURN(const std::string_view nodes, Unseal(stored, extent));
  if (!index::AreInnerNodesWellFormed(outline(), nodes)) return Malformed(extent);
  inner_ = BlockRef::Allocate(static_cast<uint32_t>(nodes.size()), outline().leaves,
                              file_.cache_.heap());
  StoreBytes(inner_->data(), nodes);
  file_.cache_.Insert(slot, inner_, nullptr, CachePolicy::kFavoured);
  return inner_->bytes();
}

Status FileTree::Visit(std::span<const uint32_t> leaves, const LeafVisitor& visit) {
  const size_t at_a_time = std::max<size_t>(kMaxHeldBytes / place_.node_bytes, 1);
  std::vector<BlockRef> blocks;
  for (size_t first = 0; first < leaves.size(); first += at_a_time) {
    const auto some = leaves.subspan(first, std::min(at_a_time, leaves.size() - first));
    blocks.clear();
    for (const uint32_t leaf : some) inner_->children()[leaf].Prefetch(0);
    for (const uint32_t leaf : some) blocks.push_back(inner_->children()[leaf].Find());
    STELE_RETURN_IF_ERROR(LoadMissing(some, blocks));
    PrefetchTail(blocks.front()->bytes(), kPrefetchedBytes);
    for (size_t i = 0; i < some.size(); ++i) {
      if (i + 1 < some.size()) PrefetchTail(blocks[i + 1]->bytes(), kPrefetchedBytes);
      if (!visit(first + i, blocks[i]->bytes())) return Malformed(place_.LeafAt(some[i]));
    }
  }
  return {};
}

Status FileTree::LoadMissing(std::span<const uint32_t> leaves, std::span<BlockRef> blocks) {
  struct Read {
    size_t first;
    size_t last;
    StoreReads tally;
  };
  const auto bytes_apart = [&](size_t earlier, size_t later) {
    return uint64_t{leaves[later] - leaves[earlier]} * place_.node_bytes;
  };
  std::vector<Read> reads;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (blocks[i]) continue;
    if (!means_.may_block) return WouldBlock();
    if (reads.empty() || bytes_apart(reads.back().last, i) > kMaxGapBytes + place_.node_bytes ||
        bytes_apart(reads.back().first, i) >= kMaxLeafReadBytes) {
      reads.push_back({i, i});
    }
    reads.back().last = i;
  }
  if (reads.empty()) return {};
  Status status =
      RunTogether(means_.helpers, reads.size(), ReadMeans::kReadsAtOnce, [&](size_t number) {
        Read& read = reads[number];
        const size_t count = read.last - read.first + 1;
        return LoadInOneRead(leaves.subspan(read.first, count), blocks.subspan(read.first, count),
                             read.tally);
      });
  for (const Read& read : reads) means_.costs.index += read.tally;
  return status;
}

Status FileTree::LoadInOneRead(std::span<const uint32_t> leaves, std::span<BlockRef> blocks,
                               StoreReads& tally) const {
  const uint64_t start = place_.LeafAt(leaves.front()).offset;
  Buffer scratch;
  STELE_ASSIGN_OR_RETURN(
      const std::string_view stored,
      file_.object_->Read(start, place_.LeafAt(leaves.back()).end() - start, scratch));
  tally = {.reads = 1, .bytes = stored.size()};
  PageHeap* const heap = policy_ == CachePolicy::kNever ? nullptr : file_.cache_.heap();
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (blocks[i]) continue;
    const Extent extent = place_.LeafAt(leaves[i]);
    tally.used_bytes += extent.bytes;
    STELE_ASSIGN_OR_RETURN(const std::string_view payload,
                           Unseal(stored.substr(extent.offset - start, extent.bytes), extent));
    ByteReader padded(payload);
    const std::string_view leaf = padded.Bytes(padded.Fixed<uint32_t>());
    if (!padded.ok()) return Malformed(extent);
    blocks[i] = BlockRef::Allocate(static_cast<uint32_t>(leaf.size()), 0, heap);
    StoreBytes(blocks[i]->data(), leaf);
    file_.cache_.Insert(inner_->children()[leaves[i]], blocks[i], inner_.get(), policy_);
  }
  return {};
}

}  // namespace stele
