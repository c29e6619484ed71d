#include "tablet/family_sorter.h"

#include <algorithm>

namespace stele {

bool FamilySorter::Load(std::string_view piece, const TableLayout& layout) {
  families_.clear();
  PieceReader reader(piece);
  for (Entry entry; reader.Next(entry);) {
    if (!families_.empty() && families_.back().entry.column.family == entry.column.family) continue;
    families_.push_back({layout.names()->Find(entry.column.family), entry, reader});
  }
  return !std::ranges::is_sorted(families_, {}, &Start::name);
}

void FamilySorter::Append(Buffer& out) {
  std::ranges::sort(families_, {}, &Start::name);
  piece_.Start(out);
  for (auto& [name, entry, rest] : families_) {
    const FamilyId family = entry.column.family;
    do {
      piece_.Add({.column = entry.column, .timestamp = entry.timestamp, .value = entry.value});
    } while (rest.Next(entry) && entry.column.family == family);
  }
  piece_.Finish(false);
}

}  // namespace stele
