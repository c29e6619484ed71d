// A machine with a disk of its own and one table of numbered rows. These throw on failure.
#pragma once

#include <string>
#include <vector>

#include "engine/machine.h"

namespace stele::test {

std::string Key(int number);
// Does not compress.
std::string Noise(int seed, size_t bytes);

// Starts open, with an empty table "t".
struct Rig {
  explicit Rig(const MachineOptions& options = {},
               const TableSchema& schema = {.families = {{.name = "f"}}},
               const std::vector<std::string>& splits = {});

  Table table() const { return machine.database().OpenTable("t").value(); }
  // Puts Noise(number, bytes) in column "f:" of the rows numbered from `first` up to `end`.
  void Fill(int first, int end, size_t bytes, Durability durability = Durability::kSync) const;
  // Leaves the cache empty.
  void Reopen();
  void CutPowerAndReopen();
  std::vector<std::string> Collect() { return machine.engine().CollectGarbage().value(); }

  SimFileSystem disk;
  Machine machine;
};

// Whether a scan and gets find just what Rig::Fill put there. A wrong answer is
// kFailedPrecondition.
Status HoldsRows(const Machine& machine, int first, int end, size_t bytes);

}  // namespace stele::test
