// Lays the loads of the history out over the tablets that there are now.
#pragma once

#include <optional>
#include <vector>

#include "console/history.h"

namespace stele::console {

// A stretch of one table: a part of a tablet, a tablet, or a run of them.
struct Band {
  KeyRange rows;
  size_t tablets = 1;
  double height = 0;  // Its share of the table's.
  // For each frame, in requests a second. For a run, that of its busiest tablet, which a sum would
  // drown.
  std::vector<double> rates;
};

struct TableHeat {
  const Survey::Table* table = nullptr;
  std::vector<Band> bands;  // They tile it.
};

inline constexpr size_t kMaxHeatTables = 12;
inline constexpr size_t kMaxBands = 96;

// Of that table, or else of the busiest, by path.
std::vector<TableHeat> HeatMap(const Survey& survey, const Frames& frames,
                               std::optional<TableId> only);

}  // namespace stele::console
