// Reading and writing one table.
#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stele/buffered_writer.h"
#include "stele/explanation.h"
#include "stele/mutation.h"
#include "stele/options.h"
#include "stele/row.h"
#include "stele/scan_spec.h"
#include "stele/scanner.h"
#include "stele/schema.h"
#include "stele/status.h"

namespace stele {

class TableHandle;
struct ReplicaStatus;
struct TableChecksum;

// A handle on a table, which follows it through renames and keeps its database open. Cheap to
// copy, and thread-safe. Every operation on one row is atomic and linearizable.
class Table {
 public:
  // A missing row is an empty Row. Offsets and limits apply within each row.
  Result<Row> Get(std::string_view row, const ScanSpec& spec = {}) const;
  // One Row for each key, in the same order.
  Result<std::vector<Row>> MultiGet(std::span<const std::string> rows,
                                    const ScanSpec& spec = {}) const;
  // Sees each tablet at one instant. A bad spec is the scan's first and only item.
  Scanner Scan(ScanSpec spec = {}) const;
  struct Counts {
    uint64_t rows = 0;
    uint64_t cells = 0;
  };
  // What Scan would return, counted where the data is.
  Result<Counts> Count(ScanSpec spec = {}) const;
  // Runs the scan as Count does, and tells how it went about it.
  Result<Explanation> Explain(ScanSpec spec = {}) const;

  // Returns the cells that the mutation's increments and appends produced.
  Result<Row> Apply(const Mutation& mutation, WriteOptions options = {}) const;
  // One outcome for each mutation. Each is atomic, and those of one row apply in order.
  [[nodiscard]] std::vector<Status> ApplyBatch(std::span<const Mutation> mutations,
                                               WriteOptions options = {}) const;
  // Applies `then` if the condition holds on its row, and returns whether it did.
  Result<bool> CheckAndMutate(const Condition& condition, const Mutation& then,
                              WriteOptions options = {}) const;
  // The same, applying `otherwise` if it does not. One of the two may be empty.
  Result<bool> CheckAndMutate(const Condition& condition, const Mutation& then,
                              const Mutation& otherwise, WriteOptions options = {}) const;

  // Shorthands for mutations of one operation.
  Status Put(std::string_view row, std::string_view family, std::string_view qualifier,
             std::string_view value, WriteOptions options = {}) const;
  Status Delete(std::string_view row, WriteOptions options = {}) const;
  Result<int64_t> Increment(std::string_view row, std::string_view family,
                            std::string_view qualifier, int64_t amount,
                            WriteOptions options = {}) const;
  Result<std::string> Append(std::string_view row, std::string_view family,
                             std::string_view qualifier, std::string_view suffix,
                             WriteOptions options = {}) const;

  // Removes whole rows without reading them; atomic in each tablet.
  Status DeleteRows(const KeyRange& rows, WriteOptions options = {}) const;
  // Applies the operations of `each`, whose own row is ignored, to every row that is in `rows`.
  Status ApplyToRows(const KeyRange& rows, const Mutation& each, WriteOptions options = {}) const;

  // Stores `claimant` in the column unless it has a value, and returns whether the column now
  // holds `claimant`. Of any number of racing claimants, exactly one gets true.
  Result<bool> ClaimUnique(std::string_view row, std::string_view family,
                           std::string_view qualifier, std::string_view claimant) const;

  // These return at once, and may finish in any order. Over a connection they are pipelined.
  std::future<Result<Row>> GetAsync(std::string_view row, const ScanSpec& spec = {}) const;
  std::future<Result<Row>> ApplyAsync(const Mutation& mutation, WriteOptions options = {}) const;

  BufferedWriter NewWriter(BufferedWriterOptions options = {}) const;

  Result<TableSchema> Schema() const;
  Result<std::vector<TabletInfo>> Tablets() const;
  // How far a replica has got (stele/replica.h). kFailedPrecondition for any other table.
  Result<ReplicaStatus> Replication() const;
  // Reads every version in `rows`. Tables that give the same answers have the same checksum.
  Result<TableChecksum> Checksum(const KeyRange& rows = {}) const;
  // Maintenance runs by itself. These do it now, and return when it is done.
  Status Flush() const;
  Status Compact() const;
  // Gives older files the indexes that the schema has gained since. Filter::NotAShape then finds
  // the values that a new spatial index would have refused.
  Status BuildIndexes() const;
  // Makes `row` the first row of a tablet.
  Status Split(std::string_view row) const;
  // Joins the tablet that starts at `row`, if one does, to the one before it.
  Status Merge(std::string_view row) const;
  // Gives the tablet that holds `row` to the node with that address or id.
  Status Move(std::string_view row, std::string_view node) const;

 private:
  friend class Database;
  friend class ClientAccess;
  explicit Table(std::shared_ptr<TableHandle> handle);

  std::shared_ptr<TableHandle> handle_;
};

}  // namespace stele
