#include <cstdio>
#include <string>

#include "base/errors.h"
#include "client/local_backend.h"
#include "engine/directory.h"
#include "stele/database.h"

namespace stele {

Result<Database> Open(std::string_view directory, const Options& options) {
  STELE_ASSIGN_OR_RETURN(const Duration timeout, CheckTimeout(options.timeout));
  const auto warn = [](std::string_view message) {
    std::fputs(fmt::format("stele: {}\n", message).c_str(), stderr);
  };
  STELE_ASSIGN_OR_RETURN(auto opened, Directory::Open(std::string(directory), options, warn));
  Engine& engine = opened->engine();
  return Database(NewLocalBackend(engine.data(), engine, timeout, std::move(opened)));
}

}  // namespace stele
