// Dividing a tablet's files by row, from their indexes alone.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tablet/version.h"

namespace stele {

// About how many bytes of the tablet's part of the file are in `rows`.
Result<uint64_t> BytesWithin(const TabletFile& file, const KeyRange& rows);

// The row that divides the files most evenly. Nothing if every row leaves one side with very
// little.
Result<std::optional<std::string>> FindMiddleRow(const TabletVersion& version);

// The references that a tablet of `rows` would inherit.
Result<std::vector<FileRef>> FilesWithin(const TabletVersion& version, const KeyRange& rows);

}  // namespace stele
