// Telling a dump from TSV.
#pragma once

#include <string_view>

namespace stele::records {

// Whether text that begins with `start` has a dump's header, or else lines with its timestamps.
bool IsDump(std::string_view start);
// Whether it could be a dump with neither, as SELECT prints.
bool MayBeDump(std::string_view start);

}  // namespace stele::records
