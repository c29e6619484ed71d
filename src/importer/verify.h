// Finding, and mending, the rows in which a target differs from its source while both take writes.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "importer/compare.h"
#include "importer/transfer.h"
#include "stele/database.h"

namespace stele::importer {

struct VerifyOptions {
  size_t threads = 1;
  // Makes the target's rows what the source's are, wherever a difference lasts.
  bool repair = false;
};

struct Finding {
  std::string row;
  Difference kind;
  std::string column;  // One that differs, as "family:qualifier".
};

struct VerifyReport {
  static constexpr size_t kKinds = static_cast<size_t>(Difference::kMissing) + 1;
  static constexpr size_t kExamples = 20;

  Tally tally;
  // Rows that are left different, by their worst difference, and the first few of each kind.
  std::array<uint64_t, kKinds> rows{};
  std::array<std::vector<Finding>, kKinds> examples;
  uint64_t repaired = 0;
  // Rows that differed at every look, but never for long in the same way.
  uint64_t changing = 0;
};

// A difference counts if a second look, a moment later, finds it the same. There is a report for
// each transfer.
Status Verify(const Database& db, std::span<const Transfer> transfers, const VerifyOptions& options,
              std::span<VerifyReport> reports);

}  // namespace stele::importer
