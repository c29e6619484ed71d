// Each workload has a table and a history of the same name.
#pragma once

#include <memory>
#include <string>

#include "run.h"

namespace stele::chaos {

class Workload {
 public:
  virtual ~Workload() = default;
  // Records what the table holds in the end. REQUIRES: the run has stopped.
  virtual void Finish() = 0;
};

std::unique_ptr<Workload> StartList(Run& run);
std::unique_ptr<Workload> StartCounters(Run& run);
std::unique_ptr<Workload> StartRegisters(Run& run);
// Splits, merges, moves, flushes and compacts the table's tablets at random.
void StartReshaping(Run& run, const std::string& table);

}  // namespace stele::chaos
