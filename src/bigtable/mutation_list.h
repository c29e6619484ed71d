// From Bigtable's mutations and rules for one row to Stele's operations.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "bigtable/table.h"
#include "model/row_access.h"
#include "stele/mutation.h"

namespace stele::bigtable {

// In one list, and in all the entries of a MutateRows.
inline constexpr size_t kMaxMutations = 100'000;

class MutationList {
 public:
  // `table` outlives it.
  explicit MutationList(const Table& table) : table_(table), mutation_("", table.unit()) {}

  // These take a serialized Mutation and ReadModifyWriteRule. They fail if it is malformed, or one
  // too many since this was made. One that only does not suit the table's families is a `misfit`.
  Status AddMutation(std::string_view message);
  Status AddRule(std::string_view message);
  // Starts on another row, keeping the memory.
  void Clear();

  // Whether nothing was added.
  bool empty() const { return count_ == cleared_count_; }
  // A merge of a null is a mutation, but has no operation.
  bool has_operations() const { return !mutation_.empty(); }
  std::string_view operations() const { return MutationAccess::Operations(mutation_); }
  // The first one. Unless it is OK, the operations must not be applied.
  const Status& misfit() const { return misfit_; }

 private:
  Status Count();
  Status SetCell(std::string_view message, bool rounds_down);
  Status Fold(std::string_view message, bool rounds_down, bool merges);
  Status DeleteFromColumn(std::string_view message);
  Status DeleteFromFamily(std::string_view message);

  Result<Timestamp> ToTicks(int64_t micros, bool rounds_down) const;
  // None stands for the time of the tablet's clock.
  Result<std::optional<Timestamp>> CellTimestamp(int64_t micros, bool rounds_down) const;
  // Null if the list has a misfit, which an unknown family is.
  const Family* FindFamily(std::string_view name);
  void NoteWrongKind(std::string_view what, std::string_view why);

  const Table& table_;
  Mutation mutation_;
  const Family* family_ = nullptr;  // The last that was found.
  size_t count_ = 0;
  size_t cleared_count_ = 0;
  Status misfit_;
};

}  // namespace stele::bigtable
