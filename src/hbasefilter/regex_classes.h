// The sets of characters that Java's regular expressions have names for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stele::hbasefilter {

// These return what goes between the brackets of a PCRE2 class, under the given RegexFlags.
// For \d, \s, \w, \h and \v, by the letter.
std::string_view ShorthandClass(char letter, uint32_t flags);
// For \p{name}. Nothing if there is no such class here.
std::optional<std::string> PropertyClass(std::string_view name, uint32_t flags);

}  // namespace stele::hbasefilter
