// RFC 4648. The decoders replace `bytes`, and return whether `text` was valid. They pass over
// blanks, and need no padding.
#pragma once

#include <string>
#include <string_view>

namespace stele {

// With padding.
std::string ToBase64(std::string_view bytes);
[[nodiscard]] bool FromBase64(std::string_view text, std::string& bytes);

// In the alphabet for URLs, and without padding.
std::string ToBase64Url(std::string_view bytes);
[[nodiscard]] bool FromBase64Url(std::string_view text, std::string& bytes);

}  // namespace stele
