// How Stele's own layers make and take apart the public Row and Mutation.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/ids.h"
#include "stele/mutation.h"
#include "stele/row.h"

namespace stele {

// The names of a table's families at one version of its schema. Encoded cells carry only ids.
class FamilyNames {
 public:
  using Names = std::vector<std::pair<FamilyId, std::string>>;

  // REQUIRES: `names` is sorted by id.
  FamilyNames(uint64_t schema_version, Names names)
      : schema_version_(schema_version), names_(std::move(names)) {}

  uint64_t schema_version() const { return schema_version_; }
  const Names& names() const { return names_; }
  // Empty if there is no such family.
  std::string_view Find(FamilyId id) const {
    const auto found = std::ranges::lower_bound(names_, id, {}, &Names::value_type::first);
    return found != names_.end() && found->first == id ? found->second : std::string_view();
  }

 private:
  uint64_t schema_version_;
  Names names_;
};

// `cells` is always one piece (model/piece.h), or empty. A Row reads any bytes there safely.
class RowAccess {
 public:
  static std::string_view Cells(const Row& row) { return row.cells_; }
  static const std::shared_ptr<const FamilyNames>& Names(const Row& row) { return row.names_; }

  static void SetNames(Row& row, const std::shared_ptr<const FamilyNames>& names) {
    if (row.names_ != names) row.names_ = names;
  }
  // Points `row` at bytes that the caller keeps alive.
  static void Borrow(Row& row, std::string_view key, std::string_view cells, bool partial) {
    row.key_ = key;
    row.cells_ = cells;
    row.partial_ = partial;
  }
  // Copies the bytes into `row`, reusing its memory.
  static void Assign(Row& row, std::string_view key, std::string_view cells);
};

class MutationAccess {
 public:
  // Everything but the row key, as model/operations.h reads it.
  static std::string_view Operations(const Mutation& mutation) {
    return std::string_view(mutation.operations_).substr(0, mutation.used_);
  }
};

}  // namespace stele
