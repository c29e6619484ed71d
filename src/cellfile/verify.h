#pragma once

#include <string>

#include "store/store.h"

namespace stele {

// Reads all of a cell file, and checks its size, checksums, order, index and filters.
Status VerifyCellFile(Store& store, const std::string& name, uint64_t expected_bytes);

}  // namespace stele
