#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "net/address.h"
#include "stele/status.h"

namespace stele::mysql {

// mysql://[USER[:PASSWORD]@]HOST[:PORT]/DATABASE[/TABLE], percent-decoded.
struct Url {
  std::string user;  // If empty, that of this process.
  std::optional<std::string> password;
  net::Address server;
  std::string database;
  std::string table;
  std::string shown;  // As it was typed, less the password.
};

// An error repeats no part of `text`, since any part of a mistyped URL may be the password.
Result<Url> ParseUrl(std::string_view text);

}  // namespace stele::mysql
