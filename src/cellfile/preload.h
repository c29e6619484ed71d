#pragma once

#include <functional>

#include "cellfile/cell_file.h"

namespace stele {

// Reads the blocks of `rows` into the cache, for as long as `go_on`, told each one's size, agrees.
Status Preload(const CellFile& file, const KeyRange& rows, CachePolicy policy,
               const std::function<bool(size_t bytes)>& go_on);

}  // namespace stele
