// Copying tables, or what has changed in them, region by region.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "importer/transfer.h"
#include "stele/database.h"

namespace stele::importer {

struct CopyOptions {
  size_t threads = 1;
  std::optional<std::chrono::milliseconds> since;  // Not negative.
  // Called before any cell is copied, on the caller's thread.
  std::function<void(const std::string&)> warn;
};

struct CopyReport {
  Tally tally;  // Of this run alone.
  bool created = false;
  bool resumed = false;
  // The `since` that finds all that this copy can have missed, if the source's clocks dated it.
  std::chrono::milliseconds next_since{};
};

// Creates the targets that are missing, once it knows that the others fit. If it does not finish,
// the same call goes on from about where it stopped. There is a report for each transfer.
Status Copy(const Database& db, std::span<const Transfer> transfers, const CopyOptions& options,
            std::span<CopyReport> reports);

}  // namespace stele::importer
