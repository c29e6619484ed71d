#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/executor.h"
#include "cellfile/block.h"
#include "cellfile/block_cache.h"
#include "cellfile/format.h"
#include "store/store.h"

namespace stele {

// The rows of a file with numbers from `first` up to but not including `end`.
struct RowNumbers {
  uint64_t first = 0;
  uint64_t end = 0;
};

// An open cell file (cellfile/format.h). Thread-safe; read it through a FileCursor.
class CellFile {
 public:
  // A file that is missing or damaged opens all the same, and every read of it fails with
  // damage(), so that it takes down nothing but the reads that need it. Helpers read it only
  // if it has `helper_reads`, which must outlive it, and be closed before the store goes. It does
  // not wait for them itself, since its last holder may be a thread that must not.
  static Result<std::unique_ptr<CellFile>> Open(Store& store, BlockCache& cache, std::string name,
                                                uint64_t expected_bytes,
                                                TaskScope* helper_reads = nullptr);
  ~CellFile();

  const std::string& name() const { return name_; }
  const Status& damage() const { return damage_; }
  // For a damaged file, these allow for anything.
  const FileProperties& properties() const { return properties_; }
  bool MayHoldRow(std::string_view row) const {
    return !damage_.ok() || (CompareBytes(row, properties_.first_row) >= 0 &&
                             CompareBytes(row, properties_.last_row) <= 0);
  }
  // An empty `end` is no bound.
  bool Overlaps(std::string_view start, std::string_view end) const {
    return !damage_.ok() ||
           (start <= properties_.last_row && (end.empty() || properties_.first_row < end));
  }
  bool Overlaps(const KeyRange& rows) const {
    return !rows.IsEmpty() && Overlaps(rows.start, rows.end);
  }

  // Its value and spatial indexes, by name. Read them through a FileTree.
  std::span<const TreePlace> trees() const { return trees_; }
  // Null if it has no such tree.
  const TreePlace* FindTree(const index::Name& name) const;
  // Whether it has cells that the index should cover, and no tree for them.
  bool Lacks(const index::Name& name) const;

  // The partition in which a row starts, and the rows that start in one. REQUIRES: no damage().
  uint32_t PartitionOfRow(uint64_t number) const;
  RowNumbers RowsOfPartition(uint32_t partition) const {
    return {first_rows_[partition], first_rows_[partition + 1]};
  }

  // Where the partitions end.
  uint64_t data_bytes() const { return data_bytes_; }
  uint64_t tree_bytes() const {
    return trees_.empty() ? 0 : trees_.back().inner.end() - data_bytes_;
  }
  Status Damaged(std::string_view what) const;

 private:
  friend class BlockLoader;
  friend class BlockWalker;
  friend class FileTree;
  friend class RowFetcher;
  friend class RowLoader;
  friend class RowPrefetcher;

  CellFile(BlockCache& cache, std::string name) : cache_(cache), name_(std::move(name)) {}
  Status ReadSummary(Store& store, uint64_t expected_bytes);

  BlockCache& cache_;
  const std::string name_;
  Status damage_;
  std::shared_ptr<ObjectReader> object_;
  TaskScope* helper_reads_ = nullptr;
  uint64_t data_bytes_ = 0;
  FileProperties properties_;
  std::string summary_bytes_;
  Block summary_;
  mutable std::vector<CacheSlot> partitions_;
  std::vector<uint64_t> first_rows_;  // Of each partition, and then the number of all rows.
  std::vector<TreePlace> trees_;
  mutable std::vector<CacheSlot> inner_nodes_;  // For each tree.
};

}  // namespace stele
