#pragma once

#include <cstdint>
#include <string_view>

namespace stele {

// XXH3, 64 bits. Checksums and Bloom filters store it, so it can never change.
uint64_t Hash(std::string_view bytes, uint64_t seed = 0);

}  // namespace stele
