// An object that is read whole, and says what it is:
//
//   envelope := magic | u32 version | body | u64 checksum of all before it
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "stele/status.h"

namespace stele {

struct Envelope {
  std::string_view magic;
  uint32_t version = 0;

  std::string Wrap(std::string_view body) const;
  // Returns the body, within `bytes`. kCorruption if they are damaged, and kNewerFormat if
  // they are of a later version. Errors do not name the object.
  Result<std::string_view> Unwrap(std::string_view bytes) const;
};

}  // namespace stele
