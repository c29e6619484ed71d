// What an image from a client must meet to be installed.
#pragma once

#include <cstddef>
#include <string_view>

#include "catalog/table_image.h"
#include "store/store.h"

namespace stele {

// Returns no more of it than ImageOf does, but for what makes it a replica. It reads the summaries
// of the files on up to `width` threads. Each refusal is kInvalidArgument or kNewerFormat.
Result<TableImage> AcceptImage(Store& store, ImportId import, std::string_view bytes, size_t width);

}  // namespace stele
