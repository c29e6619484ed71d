#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace stele {

inline constexpr size_t kCacheLineBytes = 64;

// Asks the processor for memory that will soon be read. Any address may be passed.
inline void Prefetch(uintptr_t start, size_t bytes) {
  for (uintptr_t line = start & ~(kCacheLineBytes - 1); line < start + bytes;
       line += kCacheLineBytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(line));
    asm volatile("");  // Or g++ drops the loop, as having no effect.
  }
}

// The same for the end of `bytes`, where pieces and blocks keep their directories, and as much
// before it as is worth asking for.
inline void PrefetchTail(std::string_view bytes, size_t most_bytes = 2048) {
  const size_t count = std::min(bytes.size(), most_bytes);
  Prefetch(reinterpret_cast<uintptr_t>(bytes.data()) + bytes.size() - count, count);
}

}  // namespace stele
