#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cellfile/block.h"
#include "cellfile/format.h"
#include "store/store.h"

namespace stele {

// Writes one cell file (cellfile/format.h), holding no more than a partition in memory. After an
// error, drop it.
class CellFileWriter {
 public:
  CellFileWriter(std::unique_ptr<ObjectWriter> object, const AccessGroup& group);

  // REQUIRES: rows come in order, and a piece that continues is followed by the row's next.
  Status Add(std::string_view row, std::string_view piece);
  // Makes the file durable. REQUIRES: something was added.
  Status Finish();

  // How much has gone to the store.
  uint64_t bytes() const { return offset_; }

 private:
  // The key and column of an index item whose extent is not yet known.
  struct Start {
    std::string key;
    std::optional<FamilyId> family;
    std::string qualifier;

    void AddTo(BlockBuilder& index, Extent extent) const;
  };

  void StartBlock(std::string_view row, std::string_view piece);
  void Describe(std::string_view row, std::string_view piece);
  Status FinishBlock();
  Status FinishPartition();
  Result<Extent> Write(std::string_view raw, Codec codec);

  const std::unique_ptr<ObjectWriter> object_;
  const size_t block_bytes_;
  const Codec codec_;
  const uint32_t bloom_bits_per_key_;

  FileProperties properties_;
  BlockBuilder block_;
  Start block_start_;
  BlockBuilder partition_;
  Start partition_start_;
  std::vector<uint64_t> hashes_;
  BlockBuilder summary_;
  Buffer raw_;
  Buffer sealed_;
  uint64_t offset_ = 0;
  bool inside_row_ = false;
};

}  // namespace stele
