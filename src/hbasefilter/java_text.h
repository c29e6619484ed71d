// Bytes as the text that Java makes of them, held as valid UTF-8.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "stele/status.h"

namespace stele::hbasefilter {

enum class Charset : uint8_t { kUtf8, kLatin1, kAscii };

std::optional<Charset> CharsetNamed(std::string_view name);

// Removes the first character from `bytes`, which must have one. What is malformed gives U+FFFD.
char32_t TakeUtf8(std::string_view& bytes);
void AppendUtf8(char32_t character, std::string& out);

// Returns `bytes` themselves if it can, and otherwise `memory`.
std::string_view Decode(std::string_view bytes, Charset charset, std::string& memory);
// Replaces `out` by the UTF-8 `bytes` as toLowerCase(Locale.ROOT) leaves them.
Status ToLowerCase(std::string_view bytes, std::string& out);

}  // namespace stele::hbasefilter
