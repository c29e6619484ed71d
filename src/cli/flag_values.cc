#include "cli/flag_values.h"

#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "base/errors.h"
#include "rpc/protocol.h"

namespace stele::cli {
namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view name;
  Duration length;
};
constexpr std::array<Unit, 5> kUnits = {
    {{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};

std::string DurationText(Duration duration) {
  if (duration == 0s) return "0";
  const Unit& unit = *std::ranges::find_if(
      kUnits, [&](const Unit& candidate) { return duration % candidate.length == 0s; });
  return fmt::format("{}{}", duration / unit.length, unit.name);
}

// Nothing but digits. One that is too big comes back as the greatest.
std::optional<uint64_t> ParseNumber(std::string_view text, int base = 10) {
  uint64_t number = UINT64_MAX;
  const char* end = std::from_chars(text.begin(), text.end(), number, base).ptr;
  if (text.empty() || end != text.end()) return std::nullopt;
  return number;
}

std::optional<std::chrono::minutes> ParseTimeOfDay(std::string_view text) {
  if (text.size() != 5 || text[2] != ':') return std::nullopt;
  const uint64_t hours = ParseNumber(text.substr(0, 2)).value_or(UINT64_MAX);
  const uint64_t minutes = ParseNumber(text.substr(3)).value_or(UINT64_MAX);
  if (hours > 23 || minutes > 59) return std::nullopt;
  return std::chrono::minutes(hours * 60 + minutes);
}

}  // namespace

Result<Duration> ParseDuration(std::string_view text, Duration least, Duration most) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const std::string_view suffix = text == "0" ? "s" : text.substr(digits.size());
  const std::optional<uint64_t> count = ParseNumber(digits);
  const auto* unit = std::ranges::find(kUnits, suffix, &Unit::name);
  if (!count || unit == kUnits.end()) {
    return Invalid("{} is not a duration such as 500ms, 2s, 10m, 1h or 7d", Quoted(text));
  }
  if (*count <= static_cast<uint64_t>(most / unit->length)) {
    const Duration duration = static_cast<int64_t>(*count) * unit->length;
    if (duration >= least) return duration;
  }
  return Invalid("{} is not from {} to {}", Quoted(text), DurationText(least), DurationText(most));
}

Result<TimesOfDay> ParseTimesOfDay(std::string_view text) {
  if (const size_t dash = text.find('-'); dash != std::string_view::npos) {
    const auto start = ParseTimeOfDay(text.substr(0, dash));
    const auto end = ParseTimeOfDay(text.substr(dash + 1));
    if (start && end) return TimesOfDay{*start, *end};
  }
  return Invalid("{} is not two times of day, such as 22:30-05:00", Quoted(text));
}

Result<net::Address> ParseAdvertised(std::string_view text) {
  STELE_ASSIGN_OR_RETURN(const auto addresses, net::ParseAddresses(text, rpc::kDefaultPort));
  net::Address address = addresses.front();
  if (addresses.size() > 1 || IsWildcard(address.host)) {
    return Invalid("{} is not one address that others can reach", Quoted(text));
  }
  if (text.ends_with(']') || text.substr(text.find_first_not_of(' ')) == address.host) {
    address.port = 0;
  }
  return address;
}

bool IsWildcard(const std::string& host) {
  if (host.empty()) return true;
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST;
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return false;
  const bool wildcard =
      found->ai_family == AF_INET
          ? reinterpret_cast<const sockaddr_in*>(found->ai_addr)->sin_addr.s_addr == INADDR_ANY
          : IN6_IS_ADDR_UNSPECIFIED(
                &reinterpret_cast<const sockaddr_in6*>(found->ai_addr)->sin6_addr);
  freeaddrinfo(found);
  return wildcard;
}

Result<std::string> ParseRow(std::string_view text) {
  std::string row;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\') {
      row += text[i];
      continue;
    }
    const std::string_view escape = text.substr(i, 4);
    const auto byte =
        escape.size() == 4 && escape[1] == 'x' ? ParseNumber(escape.substr(2), 16) : std::nullopt;
    if (!byte) return Invalid(R"(a backslash in a row must start \xNN; its own is \x5c)");
    row += static_cast<char>(*byte);
    i += 3;
  }
  return row;
}

}  // namespace stele::cli
