#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stele/status.h"

namespace stele::net {

struct Address {
  std::string host;
  uint16_t port = 0;

  std::string ToString() const;
};

// Takes a decimal number from 0 to 65535.
std::optional<uint16_t> ParsePort(std::string_view text);
// Takes HOST[:PORT], or several with commas between. An IPv6 address needs brackets before a port.
Result<std::vector<Address>> ParseAddresses(std::string_view text, uint16_t default_port);

}  // namespace stele::net
