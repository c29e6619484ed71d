// Plays a history on the engine and on the model, and compares every answer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "property/history.h"

namespace stele::property {

struct Divergence {
  size_t steps = 0;  // How many had begun.
  std::string what;
};

// What was compared, which shows that histories do more than fail and read nothing.
struct Tally {
  uint64_t calls = 0;
  uint64_t refused_calls = 0;
  uint64_t merges = 0;
  uint64_t cells = 0;
  uint64_t imported_rows = 0;
  uint64_t committed_changes = 0;

  uint64_t queries = 0;
  uint64_t searches = 0;  // Those for which some tablet used an index.
  // Those that also found rows, and for which some tablet went through an index in this way.
  uint64_t searches_of_files = 0;
  uint64_t searches_of_memtables_alone = 0;
  uint64_t searches_of_many_leaves = 0;
  uint64_t searches_after_scanning = 0;
  uint64_t nearest_walks = 0;
};

// The engine runs on a simulated disk and clock. Unless the history is threaded, it does background
// work only when a step says.
std::optional<Divergence> Play(const History& history, Tally& tally);

}  // namespace stele::property
