// The tables of a live Cloud Bigtable, or of anything else that speaks its API.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "importer/source.h"

namespace stele::importer {

struct BigtableOptions {
  // With either of these two, all URLs must name one endpoint.
  std::optional<std::string> admin_endpoint;
  std::optional<std::string> token_file;
  std::optional<std::string> ca_file;  // In place of the system's certificates.
  std::optional<std::string> app_profile;
  // For one call, retries included.
  std::chrono::milliseconds timeout{60'000};
};

// Each URL is a BigtableUrl that names at least one table. Nothing is contacted unless all parse.
Result<std::vector<std::shared_ptr<Source>>> OpenBigtable(const std::vector<std::string>& urls,
                                                          const BigtableOptions& options);

}  // namespace stele::importer
