// What an import from files or MySQL prints on stdout.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "bulk/key_sample.h"
#include "bulk/load.h"
#include "bulk/verify.h"
#include "cli/load_input.h"
#include "records/survey.h"

namespace stele::cli {

struct LoadReport {
  std::string source;
  std::string table;
  double seconds = 0;

  std::optional<bulk::LoadSummary> load;
  uint64_t records = 0;
  uint64_t bytes = 0;
  uint64_t spilled_bytes = 0;
  std::vector<std::string> indexes;  // All the table's, as HQL names them.
  uint64_t rejected = 0;
  std::string rejects_file;
  std::optional<std::chrono::milliseconds> next_since;

  std::optional<bulk::VerifySummary> check;
  bool repaired = false;

  // False if a check has left rows that differ.
  bool same() const;
  void Print(const Warnings& warnings, bool json) const;
};

struct DryRunReport {
  const LoadInput& input;
  std::string table;  // Empty if none was named.
  std::optional<records::TargetTable> existing;
  records::Survey survey;
  uint64_t bytes = 0;
  std::vector<std::string> splits;

  void Print(const Warnings& warnings, bool json) const;
};

void PrintSplitPoints(const std::vector<std::string>& splits, bool json);

}  // namespace stele::cli
