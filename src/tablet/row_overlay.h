#pragma once

#include "tablet/row_parts.h"

namespace stele {

// Reads the commonest row that lies in several places: one that has only been put to. With no
// delete, expiry or operand in any part, a column's first version is simply the one that sorts
// first. For one thread, and meant to be reused.
class RowOverlay {
 public:
  // More than this is not worth trying to join: a failure wastes the reading of it.
  static constexpr size_t kJoinedBytes = size_t{128} << 10;

  // Appends to `out` one piece, with the first version of each column. Returns false, and may leave
  // rubbish there, unless the parts are few, small and plain, and all that it takes is in `time`.
  // REQUIRES: every family is plain, and retention keeps a first version that is in `time`.
  bool Append(const RowParts& parts, TimeRange time, Buffer& out);
  // The same for a row with one part, in several pieces that together are as PlainPiece asks and
  // have at most `most_bytes`. It requires nothing.
  Result<bool> Join(const RowParts& parts, TimeRange time, size_t most_bytes, Buffer& out);

 private:
  PieceWriter piece_;
};

}  // namespace stele
