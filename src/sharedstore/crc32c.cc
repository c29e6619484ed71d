#include "sharedstore/crc32c.h"

#ifdef __x86_64__
#include <nmmintrin.h>
#endif

#include "base/coding.h"

namespace stele {

#ifdef __x86_64__
namespace {

[[gnu::target("sse4.2")]] uint32_t Compute(std::string_view bytes) {
  uint64_t wide = UINT32_MAX;
  for (; bytes.size() >= sizeof wide; bytes.remove_prefix(sizeof wide)) {
    wide = _mm_crc32_u64(wide, LoadFixed<uint64_t>(bytes.begin()));
  }
  auto crc = static_cast<uint32_t>(wide);
  for (const char byte : bytes) crc = _mm_crc32_u8(crc, static_cast<uint8_t>(byte));
  return ~crc;
}

}  // namespace

std::optional<uint32_t> Crc32c(std::string_view bytes) {
  if (!__builtin_cpu_supports("sse4.2")) return std::nullopt;
  return Compute(bytes);
}
#else
std::optional<uint32_t> Crc32c(std::string_view /*bytes*/) { return std::nullopt; }
#endif

}  // namespace stele
