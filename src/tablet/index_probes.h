#pragma once

#include <optional>
#include <vector>

#include "index/entries.h"
#include "tablet/selection.h"

namespace stele {

// Searches of the layout's indexes that between them find every cell of the selection, if there are
// such. Only with `whole_families` will it use an index of qualifiers to find all of a family.
std::optional<std::vector<index::Probe>> ProbesFor(const Selection& selection,
                                                   const TableLayout& layout, bool whole_families);

}  // namespace stele
