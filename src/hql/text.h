// Characters, words and numbers as HQL spells them. Nothing here depends on the locale.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stele::hql {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool IsWordCharacter(char c) { return IsLetter(c) || IsDigit(c) || c == '_'; }
constexpr bool IsBlank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool IsControl(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7f; }
// Whether `c` is a byte of a UTF-8 character other than its first.
constexpr bool IsContinuation(char c) { return (static_cast<unsigned char>(c) & 0xc0U) == 0x80; }
constexpr char ToUpper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c; }

inline bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, ToUpper, ToUpper);
}

std::string_view TrimBlanks(std::string_view text);
// The runs of `text` between any of `separators`, without the empty ones.
std::vector<std::string_view> SplitWords(std::string_view text, std::string_view separators);

// `text` without the bytes that would act on a terminal.
std::string Printable(std::string_view text);
// How many columns of a terminal it takes.
size_t DisplayWidth(std::string_view text);
bool IsUtf8(std::string_view text);

// Decimal digits after an optional sign, and nothing else. Empty if that does not fit.
std::optional<int64_t> ParseInteger(std::string_view text);
// `text` (digits, perhaps with a fraction) times `scale`, rounded up. Empty if that does not fit.
std::optional<int64_t> ParseScaled(std::string_view text, int64_t scale);

// Whether `word` cannot be a name without quotes.
bool IsReserved(std::string_view word);
// A literal that reads back as `bytes`, in `quote`s where that is possible.
std::string StringLiteral(std::string_view bytes, char quote = '\'');
// A name as SHOW CREATE TABLE prints it.
std::string NameLiteral(std::string_view name);

}  // namespace stele::hql
