// Stretches of a row.
#pragma once

#include <algorithm>
#include <limits>

#include "model/piece.h"

namespace stele {

// The columns from `from` up to but not including `to`. The default holds all of a user's.
struct ColumnSpan {
  ColumnKey from{kFirstUserFamily, {}};
  ColumnKey to{std::numeric_limits<FamilyId>::max(), {}};

  // Refers to the memory of `qualifiers`.
  static ColumnSpan Of(FamilyId family, const KeyRange& qualifiers) {
    return {{family, qualifiers.start},
            qualifiers.end.empty() ? ColumnKey{family + 1, {}} : ColumnKey{family, qualifiers.end}};
  }
  static ColumnSpan Of(FamilyId family) { return {{family, {}}, {family + 1, {}}}; }
  static ColumnSpan None() { return {{}, {}}; }

  bool IsEmpty() const { return !(from < to); }
  bool Contains(const ColumnKey& column) const { return column < to && !(column < from); }
  bool IsOneColumn() const {
    return from.family == to.family && to.qualifier.size() == from.qualifier.size() + 1 &&
           to.qualifier.back() == '\0' && to.qualifier.starts_with(from.qualifier);
  }

  ColumnSpan Intersect(const ColumnSpan& other) const {
    return {std::max(from, other.from), std::min(to, other.to)};
  }
  // The least span that holds both.
  ColumnSpan Hull(const ColumnSpan& other) const {
    if (IsEmpty() || other.IsEmpty()) return IsEmpty() ? other : *this;
    return {std::min(from, other.from), std::max(to, other.to)};
  }
};

}  // namespace stele
