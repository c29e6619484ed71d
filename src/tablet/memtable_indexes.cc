#include "tablet/memtable_indexes.h"

#include "base/errors.h"
#include "index/builder.h"

namespace stele {
namespace {

constexpr size_t kLeafBytes = 1024;
// Of writes in one tree. It bounds the memory for packing one, and how long others wait for that.
constexpr size_t kMaxStretchBytes = size_t{4} << 20;
constexpr size_t kMaxHastyBytes = size_t{32} << 10;

class MemoryTree final : public index::Tree {
 public:
  explicit MemoryTree(MemtableMeter& meter) : meter_(meter) {}
  ~MemoryTree() override { meter_.held_bytes -= charged_bytes_; }

  Status Build(const index::Name& name, const Memtable& rows, uint32_t first, uint32_t end) {
    index::Builder builder({.names = {name}});
    for (uint32_t number = first; number < end; ++number) {
      const std::string_view run = rows.write(number).layer->run();
      RunReader pieces(run);
      for (std::string_view piece = RunReader::FirstPiece(run);;) {
        STELE_RETURN_IF_ERROR(builder.Add(piece, number));
        if (!piece::Continues(piece)) break;
        STELE_ASSIGN_OR_RETURN(piece, pieces.NextPiece());
      }
    }
    STELE_ASSIGN_OR_RETURN(const std::vector<index::Outline> outlines, builder.Finish());
    if (outlines.empty()) return {};
    outline_ = outlines.front();
    const index::LeafSink keep = [this](std::string_view leaf) {
      charged_bytes_ += leaves_.emplace_back(leaf).size();
      meter_.held_bytes += leaf.size();
      return Status();
    };
    STELE_ASSIGN_OR_RETURN(inner_, builder.Pack(outline_, kLeafBytes, keep));
    return {};
  }

  const index::Outline& outline() const override { return outline_; }
  Result<std::string_view> InnerNodes() override { return inner_; }
  Status Visit(std::span<const uint32_t> leaves, const LeafVisitor& visit) override {
    for (size_t i = 0; i < leaves.size(); ++i) STELE_CHECK(visit(i, leaves_[leaves[i]]));
    return {};
  }

 private:
  MemtableMeter& meter_;
  size_t charged_bytes_ = 0;
  index::Outline outline_;
  std::string inner_;
  std::vector<std::string> leaves_;
};

}  // namespace

Result<std::vector<std::shared_ptr<index::Tree>>> MemtableIndexes::TreesOf(const index::Name& name,
                                                                           bool may_block) {
  std::vector<std::shared_ptr<index::Tree>> trees;
  const uint32_t count = rows_.write_count();
  if (count == 0) return trees;
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock.owns_lock() && !may_block) return WouldBlock();
  if (!lock.owns_lock()) lock.lock();
  std::vector<Stretch>& stretches = indexes_[name];
  while (stretches.empty() || stretches.back().end < count) {
    STELE_RETURN_IF_ERROR(CoverMore(name, count, may_block, stretches));
  }
  for (const Stretch& stretch : stretches) {
    if (stretch.tree->outline().leaves > 0) trees.push_back(stretch.tree);
  }
  return trees;
}

Status MemtableIndexes::CoverMore(const index::Name& name, uint32_t count, bool may_block,
                                  std::vector<Stretch>& stretches) {
  const size_t most_bytes = may_block ? kMaxStretchBytes : kMaxHastyBytes;
  Stretch next{stretches.empty() ? 0 : stretches.back().end};
  while (next.end < count && next.bytes < most_bytes) {
    next.bytes += rows_.write(next.end++).layer->bytes;
  }
  // Each tree is then over twice the size of the next, or full.
  size_t kept = stretches.size();
  while (kept > 0 && stretches[kept - 1].bytes <= 2 * next.bytes &&
         stretches[kept - 1].bytes + next.bytes <= kMaxStretchBytes) {
    next.bytes += stretches[--kept].bytes;
  }
  if (!may_block && next.bytes >= most_bytes) return WouldBlock();
  const auto tree = std::make_shared<MemoryTree>(meter_);
  STELE_RETURN_IF_ERROR(
      tree->Build(name, rows_, kept == 0 ? 0 : stretches[kept - 1].end, next.end));
  next.tree = tree;
  stretches.resize(kept);
  stretches.push_back(std::move(next));
  return {};
}

}  // namespace stele
