#include "base/text.h"

#include <fmt/format.h>

#include <clocale>
#include <cwchar>

namespace stele {

std::string LowerCase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = ToLower(c);
  return lower;
}

std::string_view TrimBlanks(std::string_view text) {
  while (!text.empty() && IsBlank(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsBlank(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> SplitWords(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start) words.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

std::string Printable(std::string_view text) {
  std::string shown(text);
  for (size_t i = 0; i < shown.size(); ++i) {
    const bool c1_control = shown[i] == '\xc2' && i + 1 < shown.size() &&
                            IsContinuation(shown[i + 1]) &&
                            static_cast<unsigned char>(shown[i + 1]) < 0xa0;
    if (c1_control) {
      shown.replace(i, 2, "?");
    } else if (IsControl(shown[i])) {
      shown[i] = IsBlank(shown[i]) ? ' ' : '?';
    }
  }
  return shown;
}

size_t DisplayWidth(std::string_view text) {
  static const auto kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const auto previous = uselocale(kUtf8);
  size_t width = 0;
  while (!text.empty()) {
    wchar_t character = 0;
    std::mbstate_t state{};
    const size_t size = std::mbrtowc(&character, text.data(), text.size(), &state);
    const bool decoded = size > 0 && size <= text.size();
    const int columns = decoded ? wcwidth(character) : -1;
    width += columns < 0 ? 1 : static_cast<size_t>(columns);
    text.remove_prefix(decoded ? size : 1);
  }
  uselocale(previous);
  return width;
}

std::string Counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && IsDigit(text[1])) text.remove_prefix(1);
  return ParseExactly<int64_t>(text);
}

std::optional<int64_t> ParseScaled(std::string_view text, int64_t scale) {
  const size_t point = std::min(text.find('.'), text.size());
  const std::optional<int64_t> whole = ParseInteger(text.substr(0, point));
  if (!whole || !IsDigit(text[0])) return std::nullopt;
  // Long multiplication from the last digit, so that any number of digits is exact.
  int64_t carry = 0;
  bool inexact = false;
  for (size_t i = text.size() - 1; i > point; --i) {
    const int64_t product = (text[i] - '0') * scale + carry;
    inexact |= product % 10 != 0;
    carry = product / 10;
  }
  int64_t result = 0;
  if (__builtin_mul_overflow(*whole, scale, &result) ||
      __builtin_add_overflow(result, carry + (inexact ? 1 : 0), &result)) {
    return std::nullopt;
  }
  return result;
}

std::string ToHex(std::string_view bytes) {
  const auto* first = reinterpret_cast<const unsigned char*>(bytes.data());
  return fmt::format("{:02x}", fmt::join(first, first + bytes.size(), ""));
}

std::optional<std::string> FromHex(std::string_view digits) {
  std::string bytes;
  for (; !digits.empty(); digits.remove_prefix(2)) {
    const std::optional<char> byte = HexByte(digits);
    if (!byte) return std::nullopt;
    bytes += *byte;
  }
  return bytes;
}

std::optional<char> HexByte(std::string_view digits) {
  if (digits.size() < 2) return std::nullopt;
  const std::optional<uint8_t> byte = ParseExactly<uint8_t>(digits.substr(0, 2), 16);
  if (!byte) return std::nullopt;
  return static_cast<char>(*byte);
}

}  // namespace stele
