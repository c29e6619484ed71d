// A Bloom filter that reads one cache line per probe: a key sets one bit in each of the eight
// 64-bit words of its line. At 10 bits per key, about 1% of absent keys pass.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "base/hash.h"
#include "model/piece.h"

namespace stele::bloom {

inline constexpr size_t kLineBytes = 64;

// A filter always holds the hashes of its rows. One by row and column holds these three as well.
inline uint64_t FamilyHash(uint64_t row_hash, FamilyId family) {
  return Hash({}, row_hash + family);
}
inline uint64_t ColumnHash(uint64_t row_hash, const ColumnKey& column) {
  return Hash(column.qualifier, ~row_hash + column.family);
}
// Stands for every column: of a row that is wide, or has a delete of the row or a family.
inline uint64_t AnyColumnHash(uint64_t row_hash) { return FamilyHash(row_hash, kScopeFamily); }

inline size_t LineOffset(uint64_t hash, size_t filter_bytes) {
  return ((hash >> 32) * (filter_bytes / kLineBytes) >> 32) * kLineBytes;
}
// Six bits for each word.
inline uint64_t BitChoices(uint64_t hash) { return hash * 0x9e3779b97f4a7c15U >> 16; }

// Asks the processor for the line that MayContain will read.
inline void Prefetch(std::string_view filter, uint64_t hash) {
  __builtin_prefetch(filter.begin() + LineOffset(hash, filter.size()));
}

// An empty filter passes everything.
inline bool MayContain(std::string_view filter, uint64_t hash) {
  if (filter.empty()) return true;
  const char* line = filter.data() + LineOffset(hash, filter.size());
  uint64_t choices = BitChoices(hash);
  uint64_t all_set = 1;
  for (size_t at = 0; at < kLineBytes; at += 8, choices >>= 6) {
    all_set &= LoadFixed<uint64_t>(line + at) >> (choices & 63);
  }
  return all_set != 0;
}

// Appends the filter to `out`.
inline void Build(std::span<const uint64_t> hashes, uint32_t bits_per_key, Buffer& out) {
  const size_t bytes = (hashes.size() * bits_per_key / 8 / kLineBytes + 1) * kLineBytes;
  char* filter = out.Room(bytes);
  std::memset(filter, 0, bytes);
  for (const uint64_t hash : hashes) {
    char* line = filter + LineOffset(hash, bytes);
    uint64_t choices = BitChoices(hash);
    for (size_t at = 0; at < kLineBytes; at += 8, choices >>= 6) {
      StoreFixed(line + at, LoadFixed<uint64_t>(line + at) | uint64_t{1} << (choices & 63));
    }
  }
  out.EndAt(filter + bytes);
}

}  // namespace stele::bloom
