// HBase's mutations of one row, with their condition, as one write.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "hbase/cell_block.h"
#include "hbase/client.pb.h"
#include "hbasemodel/outcome.h"
#include "model/time_scale.h"
#include "service/backing.h"
#include "stele/mutation.h"

namespace stele::hbase {

// How the cells that increments and appends produce go back to the client.
struct Yield {
  TimeScale scale;
  std::set<std::pair<std::string, std::string>> unwanted;  // Families and qualifiers.

  // As FillResult.
  size_t Fill(const Row& produced, Buffer* block, pb::Result& result) const;
};

// How a write of one row ended.
struct RowEnding {
  Outcome outcome;
  bool condition_held = true;
  const Row* produced = nullptr;  // In the reply, if there is any.

  explicit RowEnding(const Result<WriteReply>& reply);
};

// It is built in the thread's own memory, so a thread has one at a time.
class RowChange {
 public:
  // `table` must outlive it.
  RowChange(const TableCard& table, uint64_t nonce_group);
  RowChange(const RowChange&) = delete;
  RowChange& operator=(const RowChange&) = delete;
  ~RowChange();

  // `cells` are its part of the cell block. After a failure here or below, drop the change.
  Outcome Add(const pb::MutationProto& mutation, std::string_view cells);
  // Comes after the mutations.
  Outcome Require(const pb::Condition& condition);

  // Then there is nothing to write, and it has succeeded.
  bool empty() const { return mutation_.empty() && !condition_; }
  bool produces_cells() const { return produces_cells_; }
  RowWrite write() const { return {mutation_.row(), MutationAccess::Operations(mutation_)}; }
  Durability durability() const { return durability_; }
  Yield TakeYield() { return std::move(yield_); }

  // As DataService::StartWrite.
  Outcome Start(DataService& data, CallContext context, DataService::WriteCallback done) const;

 private:
  // What the cells of one mutation share.
  struct Common {
    pb::MutationProto::MutationType type;
    NewVersion version;  // A put uses only its time to live.
    bool wants_result = true;
  };

  Outcome SetRow(std::string_view row);
  Outcome ReadCommon(const pb::MutationProto& mutation, Common& common);
  Outcome AddInlineCells(const pb::MutationProto& mutation, const Common& common);
  Outcome AddCell(const Cell& cell, CellType type, const Common& common);
  Outcome AddModification(const Cell& cell, const Common& common);

  const TableCard& table_;
  const uint64_t nonce_group_;
  Mutation& mutation_;
  bool has_row_ = false;
  bool produces_cells_ = false;
  std::string_view checked_family_;
  Durability durability_ = Durability::kAsync;  // The strictest that a mutation asks for.
  WriteToken token_;
  Yield yield_;
  std::optional<Condition> condition_;
};

}  // namespace stele::hbase
