#pragma once

#include <cstddef>

#include "stele/join.h"

namespace stele {

// About how much a join holds at a time.
struct JoinMemory {
  size_t left_bytes = size_t{32} << 20;
  size_t match_bytes = size_t{32} << 20;  // Of right rows that wait for their turn.
};

Status Join(const JoinSide& left, const JoinSide& right, JoinOn on, const JoinVisitor& visit,
            const JoinMemory& memory);

}  // namespace stele
