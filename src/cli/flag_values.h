// Reads the values of flags and arguments. An error says what was expected.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "net/address.h"
#include "stele/status.h"

namespace stele::cli {

// A whole number and one of ms, s, m, h and d, or a bare 0. REQUIRES: the bounds are whole ms.
Result<Duration> ParseDuration(std::string_view text, Duration least, Duration most);

struct TimesOfDay {
  std::chrono::minutes start;
  std::chrono::minutes end;
};
// HH:MM-HH:MM.
Result<TimesOfDay> ParseTimesOfDay(std::string_view text);

// One HOST[:PORT] that is no wildcard. Its port is 0 if it names none.
Result<net::Address> ParseAdvertised(std::string_view text);
// Whether listening on `host` would mean every interface. Looks no name up.
bool IsWildcard(const std::string& host);

// A row as reports print it, with \xNN for any byte.
Result<std::string> ParseRow(std::string_view text);

}  // namespace stele::cli
