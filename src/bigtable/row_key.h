// The row keys that a request may name.
#pragma once

#include <cstddef>
#include <string_view>

#include "base/errors.h"

namespace stele::bigtable {

inline constexpr size_t kMaxKeyBytes = 4096;

inline Status CheckRowKey(std::string_view key) {
  if (key.empty()) return Invalid("Row keys must be non-empty");
  if (key.size() <= kMaxKeyBytes) return {};
  return Invalid("a row key of {} bytes is over the limit of {}", key.size(), kMaxKeyBytes);
}

}  // namespace stele::bigtable
