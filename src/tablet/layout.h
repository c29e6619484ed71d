// One version of a table's schema, in the form that reads and writes consult.
#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

#include "index/name.h"
#include "model/row_access.h"
#include "stele/schema.h"
#include "stele/status.h"
#include "tablet/retention.h"

namespace stele {

struct FamilyLayout {
  FamilyId id = 0;
  GroupId group = 0;
  FamilyKind kind = FamilyKind::kPlain;
  bool oldest_first = false;
  RetentionRule rule;
  std::string_view name;
  uint32_t shape_dimensions = 0;  // Those of its spatial index, if it has one.
};

// Immutable.
class TableLayout {
 public:
  explicit TableLayout(TableSchema schema);
  TableLayout(const TableLayout&) = delete;
  TableLayout& operator=(const TableLayout&) = delete;
  ~TableLayout() = default;

  const TableSchema& schema() const { return schema_; }
  const std::shared_ptr<const FamilyNames>& names() const { return names_; }
  // Both by id. The families are the user's alone; the groups include that of receipts.
  const std::vector<FamilyLayout>& families() const { return families_; }
  const std::vector<AccessGroup>& groups() const { return groups_; }

  // Null if there is none. These know the family of receipts, and both hidden groups.
  const FamilyLayout* FindFamily(FamilyId id) const;
  const AccessGroup* FindGroup(GroupId id) const;
  // kNotFound if there is none.
  Result<const FamilyLayout*> FamilyNamed(std::string_view name) const;

  // Those of all groups, sorted.
  const std::vector<index::Name>& indexes() const { return indexes_; }
  bool HasIndex(const index::Name& name) const {
    return std::ranges::binary_search(indexes_, name);
  }

  // Whether some user's family discards versions by age alone.
  bool limits_age() const { return limits_age_; }
  // No user's family discards a timestamp from this one up by age alone.
  Timestamp OldestKeptByAll(int64_t now_nanos) const;
  // The size at which a row being written is cut into pieces.
  size_t piece_bytes() const { return piece_bytes_; }

 private:
  const TableSchema schema_;
  std::shared_ptr<const FamilyNames> names_;
  std::vector<FamilyLayout> families_;
  std::vector<const FamilyLayout*> by_name_;
  FamilyLayout receipts_;
  std::vector<AccessGroup> groups_;
  std::vector<index::Name> indexes_;
  bool limits_age_ = false;
  size_t piece_bytes_ = 0;
};

}  // namespace stele
