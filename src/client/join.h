#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "stele/join.h"

namespace stele {

// About how much a join holds at a time.
struct JoinMemory {
  size_t left_bytes = size_t{32} << 20;
  size_t match_bytes = size_t{32} << 20;  // Of right rows that wait for their turn.
};

// What a join scans for. All but the first are of the right table.
enum class JoinStep : uint8_t { kLeftRows, kPlanning, kLookUp, kSweep };
// Is told what each scan takes, by one thread at a time. To learn that, the scan is run to its end
// just before the join runs it for its rows.
using JoinObserver = std::function<void(JoinStep step, const Explanation& scan)>;

Status Join(const JoinSide& left, const JoinSide& right, JoinOn on, const JoinVisitor& visit,
            const JoinMemory& memory, const JoinObserver& observe = nullptr);

}  // namespace stele
