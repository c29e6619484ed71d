// `stele import` from files and MySQL, and `stele splits`. They throw Error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/commands.h"
#include "cli/load_input.h"

namespace stele::cli {

struct LoadSettings {
  InputSettings input;
  std::optional<std::string> table;
  bool replace = false;
  std::optional<size_t> tablets;
  std::optional<std::string> splits_file;
  Codec codec = Codec::kLz4;

  std::optional<uint32_t> threads;
  std::optional<std::string> temp_directory;

  bool dry_run = false;
  size_t shown_records = 3;
  double sample_rate = 1;
  bool verify = false;
  bool repair = false;
  bool json = false;
};

// Returns the exit status. A dry run needs no target.
int LoadRecords(Target target, const LoadSettings& settings);
void PrintSplits(const Options& options, const LoadSettings& settings);

}  // namespace stele::cli
