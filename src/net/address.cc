#include "net/address.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/errors.h"

namespace stele::net {
namespace {

std::optional<Address> ParseAddress(std::string_view text, uint16_t default_port) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  std::string_view host = text;
  std::optional<uint16_t> port = default_port;
  if (std::ranges::count(text, ':') == 1 || text.find("]:") != std::string_view::npos) {
    host = text.substr(0, text.rfind(':'));
    port = ParsePort(text.substr(host.size() + 1));
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto is_foreign = [](char c) {
    return c <= ' ' || c > '~' || c == '[' || c == ']' || c == '/';
  };
  if (host.empty() || std::ranges::any_of(host, is_foreign) || !port || *port == 0) return {};
  return Address{std::string(host), *port};
}

}  // namespace

std::string Address::ToString() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

std::optional<uint16_t> ParsePort(std::string_view text) {
  uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return port;
}

Result<std::vector<Address>> ParseAddresses(std::string_view text, uint16_t default_port) {
  std::vector<Address> addresses;
  for (size_t start = 0; start <= text.size();) {
    const std::string_view item = text.substr(start, text.find(',', start) - start);
    std::optional<Address> address = ParseAddress(item, default_port);
    if (!address) return Invalid("{} is not an address of the form HOST[:PORT]", Quoted(item));
    addresses.push_back(std::move(*address));
    start += item.size() + 1;
  }
  return addresses;
}

}  // namespace stele::net
