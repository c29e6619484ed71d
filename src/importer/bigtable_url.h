// How the tables of a Bigtable endpoint are named on the command line.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bigtableapi/names.h"
#include "net/address.h"
#include "stele/status.h"

namespace stele::importer {

struct BigtableUrl {
  bool tls = false;
  net::Address data;
  net::Address admin;
  bigtable::TableName tables;  // In its id, each * stands for any text.

  static bool HasScheme(std::string_view text);
  // Takes bigtable[s]://HOST[:PORT]/PROJECT/INSTANCE/TABLE, or the table's full name after the
  // host. Without an `admin_endpoint`, tables are described where they are read, except at Google.
  static Result<BigtableUrl> Parse(std::string_view text,
                                   const std::optional<std::string>& admin_endpoint);

  // Whether no network can see what is sent. Only a number counts as loopback: a name could
  // resolve to anything.
  bool IsPrivate() const;
};

}  // namespace stele::importer
