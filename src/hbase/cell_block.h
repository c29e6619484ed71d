// Cells as they travel: in a message, or after it in a block of KeyValues.
//
//   block := cell...
//   cell  := u32 bytes that follow | u32 key bytes | u32 value bytes | key | value
//   key   := u16 row bytes | row | u8 family bytes | family | qualifier | i64 timestamp | u8 type
//
// Numbers are big-endian.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/buffer.h"
#include "hbase/client.pb.h"
#include "hbasemodel/outcome.h"
#include "model/row_access.h"
#include "stele/row.h"

namespace stele::hbase {

// Java reads a family's length as a signed byte.
inline constexpr size_t kMaxFamilyBytes = 127;

enum class CellType : uint8_t {
  kPut = 4,
  kDeleteVersion = 8,
  kDeleteFamilyVersion = 10,
  kDeleteColumn = 12,
  kDeleteFamily = 14,
};

struct KeyValue {
  std::string_view row;
  Cell cell;
  CellType type = CellType::kPut;  // Any byte.
};

// These two take any bytes, and move what they read off the front of `block`.
// The cells that belong to a mutation, unread.
Outcome TakeCellsOf(const pb::MutationProto& mutation, std::string_view& block,
                    std::string_view& cells);
Outcome TakeKeyValue(std::string_view& block, KeyValue& next);

// What a put's cell takes in a block, and about what it takes in a message.
inline size_t KeyValueBytes(std::string_view row, const Cell& cell) {
  constexpr size_t kFixedBytes = 4 + 4 + 4 + 2 + 1 + 8 + 1;
  return kFixedBytes + row.size() + cell.family.size() + cell.qualifier.size() + cell.value.size();
}

// As StoreBytes. Three calls of memcpy for each cell would cost more than the copying.
[[gnu::always_inline]] inline char* StoreName(char* to, std::string_view name) {
  const size_t size = name.size();
  const auto copy_ends = [&]<size_t kBytes> {
    std::memcpy(to, name.data(), kBytes);
    std::memcpy(to + size - kBytes, name.data() + size - kBytes, kBytes);
  };
  if (size > 32) return StoreBytes(to, name);
  if (size >= 16) {
    copy_ends.template operator()<16>();
  } else if (size >= 8) {
    copy_ends.template operator()<8>();
  } else if (size >= 4) {
    copy_ends.template operator()<4>();
  } else if (size > 0) {
    to[size / 2] = name[size / 2];
    copy_ends.template operator()<1>();
  }
  return to + size;
}

// REQUIRES: the family is within kMaxFamilyBytes.
inline void AppendKeyValue(std::string_view row, const Cell& cell, Buffer& block) {
  const auto u32 = [](size_t number) { return __builtin_bswap32(static_cast<uint32_t>(number)); };
  const size_t bytes = KeyValueBytes(row, cell);
  char* next = StoreFixed(block.Room(bytes), u32(bytes - 4));
  next = StoreFixed(next, u32(bytes - 12 - cell.value.size()));
  next = StoreFixed(next, u32(cell.value.size()));
  next = StoreName(StoreFixed(next, __builtin_bswap16(static_cast<uint16_t>(row.size()))), row);
  next = StoreName(StoreFixed(next, static_cast<uint8_t>(cell.family.size())), cell.family);
  next = StoreName(next, cell.qualifier);
  next = StoreFixed(next, __builtin_bswap64(static_cast<uint64_t>(cell.timestamp)));
  block.EndAt(StoreBytes(StoreFixed(next, CellType::kPut), cell.value));
}

// The same, but quicker, for all of a row's `cells` as RowAccess takes them. Returns how many it
// appended, which is none if they would take over `most_bytes`.
size_t AppendKeyValues(std::string_view row, std::string_view cells, const FamilyNames& names,
                       size_t most_bytes, Buffer& block);

void AddInline(std::string_view row, const Cell& cell, pb::Result& result);

// Gives `result` the cells: in `block`, or with none in itself. Returns the bytes that they take.
template <typename Cells>
size_t FillResult(std::string_view row, const Cells& cells, Buffer* block, pb::Result& result) {
  size_t bytes = 0;
  int32_t in_block = 0;
  for (const Cell& cell : cells) {
    bytes += KeyValueBytes(row, cell);
    if (block != nullptr) {
      AppendKeyValue(row, cell, *block);
      ++in_block;
    } else {
      AddInline(row, cell, result);
    }
  }
  if (in_block > 0) result.set_associated_cell_count(in_block);
  return bytes;
}

}  // namespace stele::hbase
