// `stele import` from HBase and Bigtable.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.h"
#include "importer/bigtable_source.h"

namespace stele::cli {

struct ImportSettings {
  std::vector<std::string> sources;
  std::optional<std::string> table;
  uint32_t threads = 8;
  std::optional<std::chrono::milliseconds> since;
  bool verify = false;
  bool repair = false;
  bool json = false;
  // For HBase.
  bool framed = false;
  bool compact = false;
  std::vector<std::string> min_versions;  // Each is [FAMILY=]N.
  importer::BigtableOptions bigtable;     // Its timeout is the target's.
};

bool IsWideColumnSource(std::string_view source);
// Takes a path, HBase's NS:TABLE, or Bigtable's full name.
Result<std::string> TablePathOf(std::string table);
// Milliseconds since 1970, or ISO 8601, which is in UTC unless it has an offset.
Result<std::chrono::milliseconds> ParseSince(std::string_view text);

int Import(Target target, const ImportSettings& settings);

}  // namespace stele::cli
