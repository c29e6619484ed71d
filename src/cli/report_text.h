// How reports are printed. Whatever they are given, no control character reaches the terminal.
#pragma once

#include <chrono>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace stele::cli {

using Json = nlohmann::ordered_json;

void PrintJson(const Json& value);
void PrintLine(std::string_view text);
// `alignments` has '<' or '>' for each column.
void PrintColumns(std::string_view alignments, std::vector<std::vector<std::string>> lines);

// With \xNN for a backslash and for each byte outside printable ASCII: keys are bytes, and a tablet
// can start in the middle of a character.
std::string Escaped(std::string_view key);
// One end of a range of rows, or "-" for none.
std::string Bound(std::string_view key);
// In UTC, from milliseconds since 1970.
std::string IsoTime(std::chrono::milliseconds time);

}  // namespace stele::cli
