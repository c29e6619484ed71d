// The subcommands of `stele`, apart from the parsing of their options. Each returns an exit status,
// or throws Error.
#pragma once

#include <optional>
#include <string>

#include "rpc/server.h"
#include "stele/database.h"

namespace stele::cli {

inline constexpr int kExitUnsound = 1;
inline constexpr int kExitError = 2;

// Where the data is: in a directory, or with a server.
struct Target {
  std::optional<std::string> directory;
  std::string address;
  Options options;

  Result<Database> Reach() const {
    return directory ? Open(*directory, options) : Connect(address, {.timeout = options.timeout});
  }
};

// Runs until SIGINT or SIGTERM. Without `native`, that protocol is off. Its buffers come out of
// `options.memory_bytes`.
int Serve(const std::string& directory, Options options, std::optional<rpc::ServerOptions> native);

int ListTablets(Target target, const std::string& table, bool json);
int Check(const Target& target, bool json);

}  // namespace stele::cli
