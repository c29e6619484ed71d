// Judges a history of the bank and of the lists, for the simulation and for chaos alike.
//
// Since a list holds all that was ever appended to it, its last state gives the order of its
// writes, and each read names the write that it saw. That yields every dependency among the
// transactions, and they are strictly serializable if these, with real time, form no cycle.
//
// A transaction's place in that order is where it validates its reads, but a plain read goes by the
// later moment when it commits. So plain reads are judged in a second graph, of those moments.
#pragma once

#include <string>
#include <vector>

#include "isolation/history.h"

namespace stele::isolation {

enum class Reads : uint8_t {
  kCurrent,
  kMayBeStale,  // Leases did not hold. Only what was written is judged, and that no read was dirty.
};

// Empty if all is well. Each starts with its kind, such as "cycle:" or "lost append:".
std::vector<std::string> FindProblems(const History& history, Reads reads = Reads::kCurrent);

}  // namespace stele::isolation
