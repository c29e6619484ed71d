// The script that the crash and fault tests interrupt. It does the same I/O on every run.
#pragma once

#include <vector>

#include "engine/ledger.h"

namespace stele::test {

// Sizes at which a few rows fill a memtable, a tablet and a log segment.
MachineOptions TinyOptions();

// From an empty disk. It closes cleanly several times, and then starts afresh.
const std::vector<Step>& Workload();
// What a program might do first after a restart, wherever the workload had got to.
const std::vector<Step>& FirstSteps();

}  // namespace stele::test
