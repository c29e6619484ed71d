// Encodes a mutation, once, as the run that the log and the memtable both hold.
#pragma once

#include <string_view>
#include <vector>

#include "stele/row.h"
#include "tablet/entry_maker.h"
#include "tablet/rewriter.h"

namespace stele {

// For one thread, and meant to be reused.
class MutationEncoder {
 public:
  // Appends the run to `out` and returns it; it is empty if there is nothing to store. After an
  // error, `out` may have grown. Fills `produced` if the mutation increments or appends.
  Result<std::string_view> Encode(const MutationSteps& mutation, const RowTarget& target,
                                  Buffer& out, Row& produced);

 private:
  Result<std::string_view> Store(const RowTarget& target, Buffer& out);

  RunWriter run_;
  std::vector<Entry> entries_;
  Buffer scratch_;
  RowParts parts_;
  RowRewriter rewriter_;
};

}  // namespace stele
