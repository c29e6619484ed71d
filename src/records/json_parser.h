// Turns JSON objects into fields, with simdjson.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "records/source.h"

namespace stele::records {

// simdjson reads this far past the end of a text.
inline constexpr size_t kJsonPaddingBytes = 64;

// What a record's members mean.
struct JsonDialect {
  enum class Kind : uint8_t {
    kPlain,
    kRows,      // They follow the convention of kRowField.
    kFeatures,  // GeoJSON's. A bare geometry is a Feature with nothing else.
  };

  Kind kind = Kind::kPlain;
  std::vector<std::string> shape_fields;  // As in ReadOptions.
};

// Gives `sink` each of `records`, whose texts must be followed by padding.
Status ParseJsonRecords(std::span<const Origin> records, const JsonDialect& dialect,
                        FieldSink& sink);

}  // namespace stele::records
