#pragma once

#include <span>
#include <string_view>

#include "cellfile/cell_file.h"
#include "cellfile/read_means.h"
#include "index/tree.h"

namespace stele {

// Reads a value or spatial index of a file through the cache. The inner nodes take one read, and
// stay as a partition does. Leaves that lie near each other take one read, and those that lie apart
// are read at once.
class FileTree final : public index::Tree {
 public:
  // `place` is one of the file's, and `leaves` the policy for those. All must outlast it.
  FileTree(const CellFile& file, const TreePlace& place, CachePolicy leaves, ReadMeans& means)
      : file_(file), place_(place), policy_(leaves), means_(means) {}

  const index::Outline& outline() const override { return place_.outline; }
  Result<std::string_view> InnerNodes() override;
  Status Visit(std::span<const uint32_t> leaves, const LeafVisitor& visit) override;

  // Nothing else reads it.
  Status VerifyPadding();

 private:
  // These fill the blocks that are empty.
  Status LoadMissing(std::span<const uint32_t> leaves, std::span<BlockRef> blocks);
  Status LoadInOneRead(std::span<const uint32_t> leaves, std::span<BlockRef> blocks,
                       StoreReads& tally) const;
  // `stored` is the extent's bytes.
  Result<std::string_view> Unseal(std::string_view stored, Extent extent) const;
  Status Malformed(Extent extent) const;

  const CellFile& file_;
  const TreePlace& place_;
  const CachePolicy policy_;
  ReadMeans& means_;
  BlockRef inner_;
};

}  // namespace stele
