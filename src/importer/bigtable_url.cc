#include "importer/bigtable_url.h"

#include <strings.h>

#include <algorithm>

#include "base/errors.h"

namespace stele::importer {
namespace {

constexpr std::string_view kPlainScheme = "bigtable://";
constexpr std::string_view kTlsScheme = "bigtables://";
constexpr uint16_t kPlainPort = 8086;
constexpr uint16_t kTlsPort = 443;

std::optional<net::Address> ParseAddress(std::string_view text, bool tls) {
  const auto addresses = net::ParseAddresses(text, tls ? kTlsPort : kPlainPort);
  // gRPC would read these as parts of a URI.
  if (!addresses.ok() || addresses->size() != 1 || text.find_first_of("?#%@") != text.npos) {
    return std::nullopt;
  }
  return addresses->front();
}

Result<bigtable::TableName> ParseTables(std::string_view path) {
  if (std::ranges::count(path, '/') != 2) return bigtable::TableName::Parse(path);
  std::string full(path);
  full.insert(full.rfind('/'), "/tables");
  full.insert(full.find('/'), "/instances");
  return bigtable::TableName::Parse("projects/" + full);
}

net::Address AdminBeside(const net::Address& data) {
  for (const char* host : {"bigtable.googleapis.com", "batch-bigtable.googleapis.com"}) {
    if (strcasecmp(data.host.c_str(), host) == 0)
      return {"bigtableadmin.googleapis.com", data.port};
  }
  return data;
}

}  // namespace

bool BigtableUrl::HasScheme(std::string_view text) {
  return text.starts_with(kPlainScheme) || text.starts_with(kTlsScheme);
}

Result<BigtableUrl> BigtableUrl::Parse(std::string_view text,
                                       const std::optional<std::string>& admin_endpoint) {
  const bool tls = text.starts_with(kTlsScheme);
  const std::string_view rest =
      HasScheme(text) ? text.substr((tls ? kTlsScheme : kPlainScheme).size()) : "";
  const std::string_view host = rest.substr(0, rest.find('/'));
  // It is not quoted, since it would hold a secret.
  if (host.find('@') != host.npos)
    return Invalid("a URL takes no credentials: use --source-token-file");
  const std::optional<net::Address> data = ParseAddress(host, tls);
  const Result<bigtable::TableName> tables =
      ParseTables(rest.substr(std::min(host.size() + 1, rest.size())));
  if (!data || !tables.ok()) {
    return Invalid(
        "{} is not of the form bigtable[s]://HOST[:PORT]/PROJECT/INSTANCE/TABLE, with * for every "
        "table",
        Quoted(text));
  }
  if (!admin_endpoint) return BigtableUrl{tls, *data, AdminBeside(*data), *tables};
  const std::optional<net::Address> admin = ParseAddress(*admin_endpoint, tls);
  if (!admin) {
    return Invalid("--admin-endpoint: {} is not of the form HOST[:PORT]", Quoted(*admin_endpoint));
  }
  return BigtableUrl{tls, *data, *admin, *tables};
}

bool BigtableUrl::IsPrivate() const {
  return tls || (net::IsLoopback(data.host) && net::IsLoopback(admin.host));
}

}  // namespace stele::importer
