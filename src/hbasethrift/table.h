#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "hbasemodel/names.h"
#include "hbasemodel/outcome.h"
#include "service/backing.h"

namespace stele::hbasethrift {

// An enabled table, for one call or one scanner. It goes by what this node already knows, which
// may be a moment old, and catches up before it refuses anything. Throws as errors.h describes.
class Table {
 public:
  Table(const Backing& backing, std::string_view name);

  const TableSchema& schema() const { return card_->schema; }
  // A missing family is returned, not thrown.
  hbase::Outcome FindFamily(std::string_view family);
  // For a scanner: throws if the table has since been disabled or deleted.
  void CheckStillEnabled();

  void Get(std::span<const std::string_view> keys, const ScanSpec& spec, std::span<Row> rows);
  // Fills in the request's table. The first row that failed is thrown.
  WriteReply Write(WriteRequest request);
  // Returns the stream, and its first batch in `batch`.
  std::unique_ptr<RowStream> Scan(const ScanSpec& spec, RowBatch& batch);

 private:
  void Look();
  void CatchUp();
  // Calls `attempt` again if the name has passed to another table.
  template <typename Attempt>
  void Run(Attempt attempt);

  const Backing& backing_;
  const hbase::TableName name_;
  std::shared_ptr<const TableCard> card_;
  bool has_caught_up_ = false;
};

}  // namespace stele::hbasethrift
