#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stele::console {

// Rising keys that cut the stretch from the least of `rows` to the greatest into at most `parts`,
// of about even width. How often a row occurs changes nothing, or a busy range would be stretched
// until it looked like any other.
//
// A key is read as a number, whose digits at each place are the bytes that `rows` have there. So
// "user0000" to "user9999" is cut as 0 to 9999 would be.
std::vector<std::string> EvenCuts(std::span<const std::string_view> rows, size_t parts);

}  // namespace stele::console
