#include "hbase/cell_block.h"

#include "base/errors.h"
#include "model/piece.h"

namespace stele::hbase {
namespace {

uint32_t ReadU32(ByteReader& bytes) { return __builtin_bswap32(bytes.Fixed<uint32_t>()); }

}  // namespace

Outcome TakeCellsOf(const pb::MutationProto& mutation, std::string_view& block,
                    std::string_view& cells) {
  ByteReader bytes(block);
  for (int32_t left = mutation.associated_cell_count(); left > 0 && bytes.ok(); --left) {
    bytes.Bytes(ReadU32(bytes));
  }
  if (!bytes.ok()) {
    return Invalid("a mutation has {} cells, which the cell block does not hold",
                   mutation.associated_cell_count());
  }
  cells = block.substr(0, block.size() - bytes.rest().size());
  block = bytes.rest();
  return {};
}

Outcome TakeKeyValue(std::string_view& block, KeyValue& next) {
  ByteReader all(block);
  ByteReader bytes(all.Bytes(ReadU32(all)));
  block = all.rest();
  const uint32_t key_bytes = ReadU32(bytes);
  const uint32_t value_bytes = ReadU32(bytes);
  ByteReader key(bytes.Bytes(key_bytes));
  next.cell.value = bytes.Bytes(value_bytes);
  next.row = key.Bytes(__builtin_bswap16(key.Fixed<uint16_t>()));
  next.cell.family = key.Bytes(key.Fixed<uint8_t>());
  // In a key that is too short this wraps, and so fails.
  next.cell.qualifier = key.Bytes(key.rest().size() - sizeof(Timestamp) - sizeof(CellType));
  next.cell.timestamp = static_cast<Timestamp>(__builtin_bswap64(key.Fixed<uint64_t>()));
  next.type = key.Fixed<CellType>();
  if (!bytes.ok() || !key.ok()) return Invalid("a cell in the cell block is malformed");
  return bytes.empty() ? Outcome() : Unsupported("tags on cells");
}

// With nothing left to call, the reader and the cell stay in registers.
[[gnu::flatten]] size_t AppendKeyValues(std::string_view row, std::string_view cells,
                                        const FamilyNames& names, size_t most_bytes,
                                        Buffer& block) {
  const size_t start = block.size();
  PieceReader reader(cells);
  FamilyId family = kScopeFamily;
  std::string_view family_name;
  size_t count = 0;
  for (Entry entry; reader.Next(entry); ++count) {
    if (entry.column.family != family) {
      family = entry.column.family;
      family_name = names.Find(family);
    }
    const Cell cell{family_name, entry.column.qualifier, entry.timestamp, entry.value};
    if (block.size() - start + KeyValueBytes(row, cell) > most_bytes) [[unlikely]] {
      block.Truncate(start);
      return 0;
    }
    AppendKeyValue(row, cell, block);
  }
  return count;
}

void AddInline(std::string_view row, const Cell& cell, pb::Result& result) {
  pb::Cell& added = *result.add_cell();
  added.set_row(row.data(), row.size());
  added.set_family(cell.family.data(), cell.family.size());
  added.set_qualifier(cell.qualifier.data(), cell.qualifier.size());
  added.set_timestamp(static_cast<uint64_t>(cell.timestamp));
  added.set_cell_type(static_cast<uint32_t>(CellType::kPut));
  added.set_value(cell.value.data(), cell.value.size());
}

}  // namespace stele::hbase
