// What copying and verifying have in common.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "importer/source.h"

namespace stele::importer {

// How far this machine's clock may be from those that date the source's cells.
inline constexpr std::chrono::minutes kClockMargin{5};

struct Transfer {
  std::shared_ptr<Source> source;
  std::string path;  // Of the target.
};

// Counts of what the source has given, which another thread may watch.
struct Tally {
  std::atomic<uint64_t> rows = 0;
  std::atomic<uint64_t> cells = 0;
  std::atomic<uint64_t> bytes = 0;
  std::atomic<uint64_t> regions_done = 0;
  std::atomic<uint64_t> regions = 0;
};

// The parts of `rows` between `splits`, in order.
std::vector<KeyRange> CutAt(const std::vector<std::string>& splits, const KeyRange& rows);

std::chrono::milliseconds WallTime();
// Saturates. REQUIRES: `unit` is not raw.
Timestamp InUnit(std::chrono::milliseconds time, TimeUnit unit);

}  // namespace stele::importer
