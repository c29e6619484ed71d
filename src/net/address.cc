#include "net/address.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "net/descriptor.h"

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

Address Numeric(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return {"unknown", 0};
  }
  return {host.data(), ParsePort(port.data()).value_or(0)};
}

// `ask` is getsockname or getpeername.
Address EndOf(int socket, decltype(getsockname) ask) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  return Numeric(address, ask(socket, address, &size) == 0 ? size : 0);
}

}  // namespace

std::string Address::ToString() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

std::optional<uint16_t> ParsePort(std::string_view text) { return ParseExactly<uint16_t>(text); }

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

bool IsNumeric(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

bool IsLoopback(const std::string& host) {
  in_addr four{};
  if (inet_pton(AF_INET, host.c_str(), &four) == 1) {
    return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  in6_addr six{};
  return inet_pton(AF_INET6, host.c_str(), &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six);
}

Result<bool> NamesLoopback(const std::string& host) {
  if (host.empty()) return false;  // To listen there is to listen everywhere.
  const Result<Endpoints> endpoints = Resolve({host, 0});
  if (!endpoints.ok()) return endpoints.status().WithContext("cannot listen on " + Quoted(host));
  for (const addrinfo* next = endpoints->get(); next != nullptr; next = next->ai_next) {
    if (!IsLoopback(Numeric(next->ai_addr, next->ai_addrlen).host)) return false;
  }
  return true;
}

Address OwnEndOf(int socket) { return EndOf(socket, getsockname); }
Address PeerOf(int socket) { return EndOf(socket, getpeername); }

}  // namespace stele::net
