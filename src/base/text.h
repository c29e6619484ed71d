// Characters, words and numbers. Letters are ASCII's, and nothing here depends on the locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stele {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

constexpr std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool IsWordCharacter(char c) { return IsLetter(c) || IsDigit(c) || c == '_'; }
constexpr bool IsBlank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool IsControl(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7f; }
// Whether `c` is a byte of a UTF-8 character other than its first.
constexpr bool IsContinuation(char c) { return (static_cast<unsigned char>(c) & 0xc0U) == 0x80; }
constexpr char ToUpper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c; }
constexpr char ToLower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }

inline bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, ToUpper, ToUpper);
}

std::string LowerCase(std::string_view text);

std::string_view TrimBlanks(std::string_view text);

// The runs of `text` between any of `separators`, without the empty ones.
std::vector<std::string_view> SplitWords(std::string_view text, std::string_view separators);

// `text` without the bytes that would act on a terminal.
std::string Printable(std::string_view text);

// How many columns of a terminal it takes.
size_t DisplayWidth(std::string_view text);
// "1 table", "2 tables".
std::string Counted(uint64_t count, std::string_view noun);

// Digits and nothing else, but for a minus if the type is signed. Empty if that does not fit.
template <typename Number>
std::optional<Number> ParseExactly(std::string_view text, int base = 10) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

// Decimal digits after an optional sign, and nothing else. Empty if that does not fit.
std::optional<int64_t> ParseInteger(std::string_view text);

// `text` (digits, perhaps with a fraction) times `scale`, rounded up. Empty if that does not fit.
std::optional<int64_t> ParseScaled(std::string_view text, int64_t scale);

// Two digits for each byte, in lower case.
std::string ToHex(std::string_view bytes);
// Empty unless `digits` is pairs of hexadecimal digits.
std::optional<std::string> FromHex(std::string_view digits);
// The byte that the first two characters of `digits` spell.
std::optional<char> HexByte(std::string_view digits);

}  // namespace stele
