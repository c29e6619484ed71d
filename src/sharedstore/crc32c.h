#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace stele {

// Castagnoli's CRC. Nothing on a processor that has no instruction for it.
std::optional<uint32_t> Crc32c(std::string_view bytes);

}  // namespace stele
