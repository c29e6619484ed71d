#pragma once

#include "dataset.h"
#include "stele/row.h"

namespace stele::bench {

inline void TallyRow(const Row& row, Tally& tally) {
  tally.AddRow(row.key());
  for (const Cell& cell : row) tally.AddCell(cell.qualifier, cell.value);
}

}  // namespace stele::bench
