// `stele export`. It throws Error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"

namespace stele::cli {

struct ExportSettings {
  std::string table;
  std::string path = "-";
  std::string format;
  std::vector<std::string> columns;
  KeyRange rows;
  std::string prefix;
  bool exact = false;
  std::optional<uint32_t> threads;
};

void ExportTable(Target target, const ExportSettings& settings);

}  // namespace stele::cli
