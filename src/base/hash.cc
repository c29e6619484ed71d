#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace stele {
#ifdef __x86_64__
// From libxxhash: the same hash, on the widest vectors that this processor has. Its header cannot
// be included beside the inlined version.
extern "C" uint64_t XXH3_64bits_withSeed_dispatch(const void* bytes, size_t count, uint64_t seed);
#endif

uint64_t Hash(std::string_view bytes, uint64_t seed) {
#ifdef __x86_64__
  if (bytes.size() > XXH3_MIDSIZE_MAX) {
    return XXH3_64bits_withSeed_dispatch(bytes.data(), bytes.size(), seed);
  }
#endif
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace stele
