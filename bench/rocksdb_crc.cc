// conda-forge builds RocksDB for any x86-64, so it computes its log's CRC32C without the
// processor's instruction. That would flatter Stele on every write, and the linker sends those
// calls here.
#include <nmmintrin.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

// Stands for rocksdb::crc32c::Extend.
extern "C" __attribute__((target("sse4.2"))) uint32_t __wrap__ZN7rocksdb6crc32c6ExtendEjPKcm(
    uint32_t previous, const char* data, size_t size) {
  uint64_t wide = ~previous;
  for (uint64_t word = 0; size >= sizeof word; data += sizeof word, size -= sizeof word) {
    std::memcpy(&word, data, sizeof word);
    wide = _mm_crc32_u64(wide, word);
  }
  auto crc = static_cast<uint32_t>(wide);
  for (; size > 0; --size) crc = _mm_crc32_u8(crc, static_cast<uint8_t>(*data++));
  return ~crc;
}
