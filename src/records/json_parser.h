// Turns JSON objects into fields, with simdjson.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "records/source.h"

namespace stele::records {

// simdjson reads this far past the end of a text.
inline constexpr size_t kJsonPaddingBytes = 64;

// Gives `sink` each of `records`, whose texts must be followed by padding. With `has_rows`, they
// follow the convention of kRowField.
Status ParseJsonRecords(std::span<const Origin> records, bool has_rows, FieldSink& sink);

}  // namespace stele::records
