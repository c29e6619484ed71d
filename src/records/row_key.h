// Row keys made of fields.
#pragma once

#include <string>
#include <string_view>

#include "records/mapping.h"

namespace stele::records {

// Appends one part, and the separator unless it is the last. Different values give different keys:
// a backslash goes before each separator or backslash in any part but the last.
void AppendKeyPart(const KeyPart& part, std::string_view value, char separator, bool is_last,
                   std::string& key);
// Reverses and then salts a whole key, as the options ask.
void SpreadKey(const MappingOptions& options, std::string& key);

}  // namespace stele::records
