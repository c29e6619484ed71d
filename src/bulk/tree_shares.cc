#include "bulk/tree_shares.h"

#include <algorithm>
#include <numeric>

#include "index/box_nodes.h"
#include "index/entries.h"

namespace stele::bulk {
namespace {

// Roughly: a leaf leaves out what a key has in common with the one before, which is not yet known.
size_t EntryBytes(const index::Name& name, const Entry& cell) {
  if (name.kind == index::Kind::kSpatial) return index::BoxEntryBytes(name.dimensions);
  const std::string_view key =
      name.kind == index::Kind::kValue ? cell.value : cell.column.qualifier;
  return sizeof(index::RowNumber) + std::min(key.size(), index::kMaxKeyBytes);
}

}  // namespace

void TreeShares::Add(size_t slice, std::string_view piece) {
  if (names_.empty()) return;
  entry_bytes_.resize(slice + 1);
  PieceReader reader(piece);
  auto first = names_.begin();
  for (Entry cell; reader.Next(cell);) {
    if (cell.kind != EntryKind::kPut) continue;
    while (first != names_.end() && first->family < cell.column.family) ++first;
    for (auto name = first; name != names_.end() && name->family == cell.column.family; ++name) {
      entry_bytes_[slice] += EntryBytes(*name, cell);
    }
  }
}

void TreeShares::Charge(uint64_t bytes, std::span<KeySample::Key> slices) const {
  uint64_t unpaid = std::reduce(entry_bytes_.begin(), entry_bytes_.end());
  for (size_t slice = 0; unpaid > 0; unpaid -= entry_bytes_[slice++]) {
    const auto share = static_cast<uint64_t>(__uint128_t{bytes} * entry_bytes_[slice] / unpaid);
    slices[slice].weight += share;
    bytes -= share;
  }
  slices.back().weight += bytes;
}

}  // namespace stele::bulk
