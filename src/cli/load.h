// `stele import` from files and MySQL, and `stele splits`. They throw Error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/commands.h"
#include "cli/load_input.h"

namespace stele::cli {

// Which process of a Spark job this is, if any.
struct JobSettings {
  std::optional<int> lead_socket;
  bool is_task = false;
  uint64_t task_bytes = uint64_t{128} << 20;
};

struct LoadSettings {
  InputSettings input;
  std::optional<std::string> table;
  bool replace = false;
  std::optional<size_t> tablets;
  std::optional<std::string> splits_file;
  Codec codec = Codec::kLz4;

  std::optional<uint32_t> threads;
  std::optional<std::string> temp_directory;
  JobSettings job;

  bool dry_run = false;
  size_t shown_records = 3;
  double sample_rate = 1;
  bool verify = false;
  bool repair = false;
  bool json = false;
};

// For when --memory is not given. More makes a sort no faster, so it does not go by the input.
uint64_t UsualLoadMemory(const LoadSettings& settings);

// Returns the exit status. A dry run needs no target.
int LoadRecords(Target target, const LoadSettings& settings);
void PrintSplits(const Options& options, const LoadSettings& settings);

}  // namespace stele::cli
